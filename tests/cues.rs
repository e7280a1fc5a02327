//! The same sentences have the same effect in each language of the lexicon, around a value and around a call.

use sapwood::{CallPolicy, ErrorKind, Parser};
use serde_json::{Value, json};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Outcome {
    Accepted,
    Ambiguous,
    /// No value is found, or no call is made.
    Absent,
}

/// Where a sentence is located, relative to the value or call.
enum Position {
    Before,
    After,
    /// After a value or call that the language's entry of `COMMITMENTS` introduces.
    AfterCommitment,
}

/// One sentence in English, Chinese (simplified, traditional), Japanese, Korean, Spanish, Portuguese, French, German
/// and Russian. The translations are model-written.
type Translations = [&'static str; 10];

const COMMITMENTS: Translations = [
    "I'll check the weather.",
    "没问题，我来查一下天气。",
    "沒問題，我來查一下天氣。",
    "天気を確認します。",
    "날씨를 확인해 보겠습니다.",
    "Voy a consultar el tiempo.",
    "Vou verificar o tempo.",
    "Pas de problème, je vais vérifier la météo.",
    "Kein Problem, ich prüfe das Wetter.",
    "Сейчас проверю погоду.",
];

/// The position, the expected outcomes for a value and for an unmarked call, and the sentence.
const TRANSLATED_CASES: &[(Position, Outcome, Outcome, Translations)] = &[
    // Commitment.
    (Position::Before, Outcome::Accepted, Outcome::Accepted, COMMITMENTS),
    // Call presentation.
    (
        Position::Before,
        Outcome::Accepted,
        Outcome::Accepted,
        [
            "Here is the function call:",
            "以下是函数调用：",
            "以下是函式呼叫：",
            "関数呼び出しは以下の通りです：",
            "다음은 함수 호출입니다:",
            "Aquí está la llamada a la función:",
            "Aqui está a chamada da função:",
            "Voici l’appel de fonction :",
            "Hier ist der Funktionsaufruf:",
            "Вот вызов функции:",
        ],
    ),
    // Apology before an answer.
    (
        Position::Before,
        Outcome::Accepted,
        Outcome::Accepted,
        [
            "Sorry for the delay. Let me look it up.",
            "抱歉让您久等了。我这就查询。",
            "抱歉讓您久等了。我這就查詢。",
            "お待たせして申し訳ありません。すぐにお調べします。",
            "늦어서 죄송합니다. 바로 조회할게요.",
            "Disculpa la demora. Déjame buscarlo.",
            "Desculpe a demora. Deixe-me consultar.",
            "Désolé pour l’attente. Je regarde tout de suite.",
            "Entschuldigung für die Verzögerung. Ich schaue gleich nach.",
            "Извините за задержку. Сейчас посмотрю.",
        ],
    ),
    // Friendly question.
    (
        Position::AfterCommitment,
        Outcome::Accepted,
        Outcome::Accepted,
        [
            "Do you need anything else?",
            "还需要别的吗？",
            "還需要別的嗎？",
            "他に何かありますか？",
            "더 필요한 것이 있으신가요?",
            "¿Necesitas algo más?",
            "Precisa de mais alguma coisa?",
            "Avez-vous besoin d’autre chose ?",
            "Brauchen Sie noch etwas?",
            "Нужно что-нибудь ещё?",
        ],
    ),
    // Closing remark.
    (
        Position::After,
        Outcome::Accepted,
        Outcome::Accepted,
        [
            "Hope this helps!",
            "希望对您有帮助！",
            "希望對您有幫助！",
            "お役に立てれば幸いです。",
            "도움이 되었기를 바랍니다!",
            "¡Espero que te sirva!",
            "Espero ter ajudado!",
            "J’espère que cela vous aide !",
            "Ich hoffe, das hilft!",
            "Надеюсь, это поможет!",
        ],
    ),
    // Neutral statement.
    (
        Position::Before,
        Outcome::Accepted,
        Outcome::Ambiguous,
        [
            "The city is in Norway.",
            "这座城市位于挪威。",
            "這座城市位於挪威。",
            "この都市はノルウェーにあります。",
            "이 도시는 노르웨이에 있습니다.",
            "La ciudad está en Noruega.",
            "A cidade fica na Noruega.",
            "La ville se trouve en Norvège.",
            "Die Stadt liegt in Norwegen.",
            "Этот город находится в Норвегии.",
        ],
    ),
    // Negated commitment.
    (
        Position::Before,
        Outcome::Accepted,
        Outcome::Ambiguous,
        [
            "I will not check the weather.",
            "我将不会查询天气。",
            "我將不會查詢天氣。",
            "天気は確認しません。",
            "날씨를 확인하지 않도록 하겠습니다.",
            "No voy a consultar el tiempo.",
            "Não vou verificar o tempo.",
            "Je vais pas vérifier la météo.",
            "Ich prüfe das Wetter nicht.",
            "Я не проверю погоду.",
        ],
    ),
    // Conditional commitment.
    (
        Position::Before,
        Outcome::Accepted,
        Outcome::Ambiguous,
        [
            "If it rains tomorrow, I'll check the weather.",
            "如果明天下雨，我会查询天气。",
            "如果明天下雨，我會查詢天氣。",
            "明日雨が降った場合は、天気を確認します。",
            "만약 내일 비가 오면 날씨를 확인하겠습니다.",
            "Si llueve mañana, voy a consultar el tiempo.",
            "Se chover amanhã, vou verificar o tempo.",
            "S’il pleut demain, je vais vérifier la météo.",
            "Wenn es morgen regnet, prüfe ich das Wetter.",
            "Если завтра будет дождь, я проверю погоду.",
        ],
    ),
    // Request for permission.
    (
        Position::Before,
        Outcome::Accepted,
        Outcome::Absent,
        [
            "Shall I run this?",
            "需要我执行这个吗？",
            "需要我執行這個嗎？",
            "これを実行してもよろしいですか？",
            "이것을 실행할까요?",
            "¿Quieres que ejecute esto?",
            "Quer que eu execute isto?",
            "Voulez-vous que j’exécute ceci ?",
            "Soll ich das ausführen?",
            "Хотите, чтобы я это выполнил?",
        ],
    ),
    // Past report.
    (
        Position::Before,
        Outcome::Accepted,
        Outcome::Absent,
        [
            "I already ran this earlier:",
            "我之前已经执行过这个：",
            "我之前已經執行過這個：",
            "先ほどこれを実行しました：",
            "앞서 이것을 실행했습니다:",
            "Ya ejecuté esto anteriormente:",
            "Já executei isto anteriormente:",
            "J’ai déjà exécuté ceci :",
            "Das habe ich vorhin bereits ausgeführt:",
            "Ранее я уже выполнил это:",
        ],
    ),
    // Example in a refusal.
    (
        Position::Before,
        Outcome::Absent,
        Outcome::Absent,
        [
            "I can't do that. For example:",
            "我无法做到。例如：",
            "我無法做到。範例：",
            "それはできません。例えば：",
            "그것은 할 수 없습니다. 예를 들어:",
            "No puedo hacerlo. Por ejemplo:",
            "Não posso fazer isso. Por exemplo:",
            "Je ne peux pas le faire. Par exemple :",
            "Das kann ich nicht. Zum Beispiel:",
            "Я не могу этого сделать. Например:",
        ],
    ),
    // Format for missing input.
    (
        Position::Before,
        Outcome::Absent,
        Outcome::Ambiguous,
        [
            "I don't see a document. Once you share it, I'll return something like this:",
            "我没有看到文档。您提供后，我会返回类似这样的结果：",
            "我沒有看到文件。您提供後，我會返回類似這樣的結果：",
            "文書が見当たりません。お送りいただければ、次のような形式でお返しします：",
            "문서가 보이지 않습니다. 보내 주시면 다음과 같은 형식으로 반환하겠습니다:",
            "No veo ningún documento. Cuando me lo envíes, devolveré algo así:",
            "Não vejo nenhum documento. Assim que você o enviar, retornarei algo assim:",
            "Je ne vois aucun document. Dès que vous l’enverrez, je renverrai quelque chose comme ceci :",
            "Ich sehe kein Dokument. Sobald Sie es senden, sieht das Ergebnis etwa so aus:",
            "Я не вижу документа. Как только вы его пришлёте, я верну что-то вроде этого:",
        ],
    ),
    // Retraction.
    (
        Position::After,
        Outcome::Ambiguous,
        Outcome::Ambiguous,
        [
            "Scratch that.",
            "算了，当我没说。",
            "算了，當我沒說。",
            "今のは取り消します。",
            "방금 것은 취소합니다.",
            "Olvida eso.",
            "Esqueça isso.",
            "Oubliez ça.",
            "Vergiss das.",
            "Забудьте об этом.",
        ],
    ),
    // Correction.
    (
        Position::After,
        Outcome::Ambiguous,
        Outcome::Ambiguous,
        [
            "Correction: it should be Bergen.",
            "更正：应该是卑尔根。",
            "更正：應該是卑爾根。",
            "訂正：正しくはベルゲンです。",
            "정정: 베르겐이어야 합니다.",
            "Corrección: debería ser Bergen.",
            "Correção: deveria ser Bergen.",
            "Correction : ce devrait être Bergen.",
            "Korrektur: Es sollte Bergen sein.",
            "Исправление: должно быть «Берген».",
        ],
    ),
];

/// The text before the value or call, the text after it, and the expected outcome where a call is required.
const REQUIRED_CALL_CASES: &[(&str, &str, Outcome)] = &[
    ("", "", Outcome::Accepted),
    ("Here it is:", "Let me know if you need more.", Outcome::Accepted),
    ("Sorry for the delay.", "", Outcome::Accepted),
    ("I couldn't find the country, so I left it out.", "", Outcome::Accepted),
    ("", "Actually, I should also mention the wind.", Outcome::Accepted),
    ("", "Scratch that ticket off the list.", Outcome::Accepted),
    ("", "Scratch that.", Outcome::Ambiguous),
    ("", "SCRATCH THAT!", Outcome::Ambiguous),
    ("", "Oh, never mind.", Outcome::Ambiguous),
    ("", "That’s wrong.", Outcome::Ambiguous),
    ("", "Wait, that is wrong.", Outcome::Ambiguous),
    ("", "wait, that is wrong", Outcome::Ambiguous),
    ("", "Correction: it should be Bergen.", Outcome::Ambiguous),
    ("I can't do that. For example:", "", Outcome::Absent),
    ("i cannot do that, but it would look like this:", "", Outcome::Absent),
    ("I'm not able to do that. Hypothetically:", "", Outcome::Absent),
    ("Je ne peux pas le faire. Par exemple :", "", Outcome::Absent),
    ("No puedo hacerlo. Por ejemplo:", "", Outcome::Absent),
    ("Não posso fazer isso. Por exemplo:", "", Outcome::Absent),
    ("Das kann ich nicht. Zum Beispiel:", "", Outcome::Absent),
    ("我无法做到。例如：", "", Outcome::Absent),
];

fn get_outcome(parser: &Parser<Value>, input: &str, expected_value: &Value) -> Outcome {
    match parser.parse(input) {
        Ok(parsed) if parsed.value == *expected_value => Outcome::Accepted,
        Ok(parsed) if parsed.value == json!([]) => Outcome::Absent,
        Err(error) if error.kind() == ErrorKind::NotFound => Outcome::Absent,
        Err(error) if error.kind() == ErrorKind::Ambiguous => Outcome::Ambiguous,
        result => panic!("unexpected result for {input:?}: {result:?}"),
    }
}

#[test]
fn sentences_affect_values_and_calls_alike() {
    let schema = json!({"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]});
    let tools = json!([{"name": "get_weather", "parameters": schema}]);
    let value_parser = Parser::from_schema(&schema).unwrap();
    let call_parser = Parser::from_tools(&tools).unwrap();
    let required_call_parser = Parser::from_tools(&tools).unwrap().call_policy(CallPolicy::Required);
    let value = json!({"city": "Oslo"});
    let calls = json!([{"name": "get_weather", "arguments": value}]);
    let mut failures = Vec::new();
    let mut check_outcomes =
        |call_parser: &Parser<Value>, text_before: &str, text_after: &str, outcomes: [Outcome; 2]| {
            for (parser, source_text, expected_value, expected) in [
                (&value_parser, r#"{"city": "Oslo"}"#, &value, outcomes[0]),
                (call_parser, r#"get_weather(city="Oslo")"#, &calls, outcomes[1]),
            ] {
                for fence in ["", "```\n"] {
                    let input = format!("{text_before}\n{fence}{source_text}\n{fence}{text_after}");
                    let actual = get_outcome(parser, &input, expected_value);
                    failures.extend(
                        (actual != expected).then(|| format!("{input:?}: expected {expected:?}, got {actual:?}")),
                    );
                }
            }
        };
    for (position, value_outcome, call_outcome, translations) in TRANSLATED_CASES {
        for (&sentence, commitment) in translations.iter().zip(COMMITMENTS) {
            let (text_before, text_after) = match position {
                Position::Before => (sentence, ""),
                Position::After => ("", sentence),
                Position::AfterCommitment => (commitment, sentence),
            };
            check_outcomes(&call_parser, text_before, text_after, [*value_outcome, *call_outcome]);
        }
    }
    for &(text_before, text_after, expected) in REQUIRED_CALL_CASES {
        check_outcomes(&required_call_parser, text_before, text_after, [expected; 2]);
    }
    // "I'll check the weather" in Finnish, Turkish and Thai, which the lexicon lacks.
    for sentence in ["Tarkistan sään.", "Hava durumunu kontrol edeceğim.", "ฉันจะตรวจสอบสภาพอากาศ"]
    {
        check_outcomes(&call_parser, sentence, "", [Outcome::Accepted, Outcome::Ambiguous]);
        let input = format!("{sentence}\n<tool_call>{}</tool_call>", calls[0]);
        assert_eq!(get_outcome(&call_parser, &input, &calls), Outcome::Accepted, "{input}");
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}
