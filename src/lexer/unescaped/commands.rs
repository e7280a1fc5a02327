//! Names of LaTeX commands. `rest` is always the text after the backslash.

/// An upper bound on the length of the listed commands.
pub(crate) const MAX_COMMAND_BYTES: usize = 24;

/// How distinguishable a command that begins like a JSON escape is from a control character followed by a word.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Command {
    /// Ordinary text cannot produce it: `\times` would be a tab and `imes`.
    Distinct,
    /// Ordinary text can produce it: `\top` may be a tab and `op`.
    Contextual,
    /// A relation that may be a newline and a variable: `\ne`.
    Relation,
    /// Never preferred to a newline and a word: `\nu`, `\nexists`.
    Indistinct,
}

/// Returns the letters at the start of `rest`.
#[inline]
pub(super) fn get_name(rest: &[u8]) -> &[u8] {
    &rest[..rest.iter().take(MAX_COMMAND_BYTES).take_while(|byte| byte.is_ascii_alphabetic()).count()]
}

/// Returns the class of the command at the start of `rest`, if it begins with `b`, `f`, `n`, `r` or `t`.
pub(super) fn classify_command(rest: &[u8]) -> Option<Command> {
    let name = get_name(rest);
    let has_argument = rest.get(name.len()) == Some(&b'{');
    Some(match name {
        b"backslash" | b"because" | b"begin" | b"beta" | b"bigcap" | b"bigcup" | b"bigg" | b"biggl" | b"biggr"
        | b"bigl" | b"bigoplus" | b"bigotimes" | b"bigr" | b"bigvee" | b"bigwedge" | b"binom" | b"blacksquare"
        | b"bmod" | b"boldsymbol" | b"bowtie" | b"boxed" | b"bullet" | b"fbox" | b"footnote" | b"forall" | b"frac"
        | b"nabla" | b"ncong" | b"nearrow" | b"neg" | b"neq" | b"newcommand" | b"newline" | b"newpage" | b"ngeq"
        | b"nleq" | b"noindent" | b"nolimits" | b"nonumber" | b"not" | b"notin" | b"nsubseteq" | b"rangle"
        | b"rbrace" | b"rbrack" | b"rceil" | b"renewcommand" | b"rfloor" | b"rho" | b"right" | b"rightarrow"
        | b"rightharpoonup" | b"rightleftharpoons" | b"rvert" | b"rVert" | b"textbackslash" | b"textbf"
        | b"textcolor" | b"textdegree" | b"textit" | b"textnormal" | b"textrm" | b"textsc" | b"textsf"
        | b"textstyle" | b"textsubscript" | b"textsuperscript" | b"texttt" | b"therefore" | b"theta" | b"tilde"
        | b"times" | b"triangle" | b"triangleleft" | b"triangleq" | b"triangleright" => Command::Distinct,
        b"bar" | b"bf" | b"bm" | b"breve" | b"ref" | b"rm" | b"tag" | b"text" | b"title" if has_argument => {
            Command::Distinct
        }
        // `frac` and `binom` are also identifiers.
        b"tbinom" | b"tfrac" if matches!(rest.get(name.len()), Some(b'{' | b'0'..=b'9' | b'\\')) => Command::Distinct,
        b"tbinom" | b"tfrac" | b"rm" | b"root" | b"rule" | b"rtimes" | b"tableofcontents" | b"tan" | b"tanh"
        | b"tau" | b"text" | b"tiny" | b"to" | b"today" | b"top" | b"toprule" | b"tt"
        // Text has no backspace or form feed before a word.
        | [b'b' | b'f', _, ..] => Command::Contextual,
        b"ne" | b"nmid" => Command::Relation,
        b"nexists" | b"ni" | b"nparallel" | b"nu" => Command::Indistinct,
        _ => return None,
    })
}

/// Returns whether `rest` begins with a common command that is an invalid JSON escape.
pub(super) fn is_common_command(rest: &[u8]) -> bool {
    matches!(
        get_name(rest),
        b"alpha"
            | b"angle"
            | b"approx"
            | b"arccos"
            | b"arcsin"
            | b"arctan"
            | b"cap"
            | b"cdot"
            | b"cdots"
            | b"chi"
            | b"circ"
            | b"cite"
            | b"cos"
            | b"cot"
            | b"cup"
            | b"Delta"
            | b"delta"
            | b"dfrac"
            | b"div"
            | b"documentclass"
            | b"dots"
            | b"emph"
            | b"end"
            | b"epsilon"
            | b"equiv"
            | b"eta"
            | b"exists"
            | b"Gamma"
            | b"gamma"
            | b"gcd"
            | b"ge"
            | b"geq"
            | b"hat"
            | b"hbar"
            | b"hline"
            | b"implies"
            | b"in"
            | b"infty"
            | b"int"
            | b"item"
            | b"kappa"
            | b"lambda"
            | b"land"
            | b"langle"
            | b"lceil"
            | b"ldots"
            | b"le"
            | b"left"
            | b"leq"
            | b"lfloor"
            | b"lim"
            | b"ln"
            | b"log"
            | b"lor"
            | b"mapsto"
            | b"mathbb"
            | b"mathbf"
            | b"mathcal"
            | b"mathrm"
            | b"mu"
            | b"Omega"
            | b"omega"
            | b"operatorname"
            | b"overline"
            | b"partial"
            | b"phi"
            | b"pi"
            | b"pm"
            | b"pmod"
            | b"prod"
            | b"psi"
            | b"quad"
            | b"Rightarrow"
            | b"section"
            | b"Sigma"
            | b"sigma"
            | b"sim"
            | b"sin"
            | b"sqrt"
            | b"subset"
            | b"subseteq"
            | b"sum"
            | b"underline"
            | b"usepackage"
            | b"varepsilon"
            | b"varphi"
            | b"vec"
            | b"vee"
            | b"wedge"
            | b"xi"
            | b"zeta"
    )
}
