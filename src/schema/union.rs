//! Flattens unions once all nodes exist, and builds the tables that select a branch without trying each.

use foldhash::{HashMap, HashSet};

use super::{
    AdditionalProperties, EnumValues, Field, Match, Names, ObjectConstraints, Schema, SchemaNode, SchemaNodeId, Types,
};
use crate::cost::schema_limit::MAX_PAIRWISE_BRANCH_COUNT;
use crate::text::spelling::fold;

#[derive(Debug, Default)]
pub(crate) struct Union {
    /// The flattened branches: none is a union.
    pub(crate) branches: Vec<SchemaNodeId>,
    pub(crate) types: Types,
    /// The non-null branch, if the union has two branches and one is null.
    pub(crate) non_null_id: Option<SchemaNodeId>,
    pub(crate) discriminator: Option<Discriminator>,
    /// Keys that only one branch declares.
    pub(crate) discriminating_keys: BranchTable,
    /// Whether each branch requires such a key, so that an object with only one branch's keys matches no other.
    pub(crate) is_discriminated_by_keys: bool,
    /// Whether the union comes from `oneOf`.
    is_exclusive: bool,
}

/// A key whose value selects the branch.
#[derive(Debug)]
pub(crate) struct Discriminator {
    pub(crate) key: Box<str>,
    pub(crate) tags: BranchTable,
}

/// Maps a name to a branch.
#[derive(Debug, Default)]
pub(crate) struct BranchTable {
    pub(crate) names: Names,
    pub(crate) branches: Vec<SchemaNodeId>,
}

impl BranchTable {
    fn new(rows: &[(&str, SchemaNodeId)]) -> Self {
        Self { names: Names::new(rows.iter().map(|row| row.0)), branches: rows.iter().map(|row| row.1).collect() }
    }

    #[inline]
    pub(crate) fn get(&self, name: &[u8]) -> Option<SchemaNodeId> {
        self.names.find_exact(name).map(|index| self.branches[index])
    }

    /// Like `get`, but ignores case and separators in `name`.
    pub(crate) fn find_normalized(&self, name: &str) -> Option<SchemaNodeId> {
        if let Match::One(index) = self.names.find_normalized(name)? { Some(self.branches[index]) } else { None }
    }
}

impl Union {
    pub(super) fn new(branches: Vec<SchemaNodeId>, is_exclusive: bool) -> Self {
        Self { branches, is_exclusive, ..Self::default() }
    }
}

/// Finalizes every union. Returns whether the branches of each `oneOf` are provably mutually exclusive.
pub(super) fn finalize_unions(schema: &mut Schema) -> bool {
    let ids = (0..schema.nodes.len() as u32).map(SchemaNodeId);
    let unions: Vec<SchemaNodeId> = ids.filter(|&id| matches!(schema.get_node(id), SchemaNode::Union(_))).collect();
    let is_exclusive = unions.iter().all(|&id| match schema.get_node(id) {
        SchemaNode::Union(union) if union.is_exclusive => are_mutually_exclusive(schema, &union.branches),
        _ => true,
    });
    for &id in &unions {
        let branches = merge_enums(schema, flatten_union(schema, id));
        let types = branches.iter().fold(Types::NONE, |types, &branch| types.union(schema.get_allowed_types(branch)));
        let is_null = |branch: SchemaNodeId| matches!(schema.get_node(branch), SchemaNode::Null);
        let non_null_id = match *branches.as_slice() {
            [a, b] if is_null(a) != is_null(b) => Some(if is_null(a) { b } else { a }),
            _ => None,
        };
        schema.max_branch_count = schema.max_branch_count.max(branches.len());
        schema.nodes[id.0 as usize] = SchemaNode::Union(Union { branches, types, non_null_id, ..Union::default() });
    }
    for &id in &unions {
        let keys = find_discriminating_keys(schema, id);
        let is_discriminating = |(name, field): (&str, &Field)| {
            field.is_required
                && !schema.get_allowed_types(field.schema_id).intersects(Types::NULL)
                && keys.get(name.as_bytes()).is_some()
        };
        let is_discriminated = keys.names.len() > 0
            && iter_object_branches(schema, id).all(|(_, constraints)| {
                constraints.is_some_and(|constraints| {
                    !constraints.is_map() && constraints.names.iter().zip(&constraints.fields).any(is_discriminating)
                })
            })
            && has_distinct_normalized_keys(schema, id);
        let discriminator = find_discriminator(schema, id);
        if let SchemaNode::Union(union) = &mut schema.nodes[id.0 as usize] {
            union.discriminator = discriminator;
            union.discriminating_keys = keys;
            union.is_discriminated_by_keys = is_discriminated;
        }
    }
    is_exclusive
}

/// Returns the non-union nodes under `id`, in order and without duplicates.
fn flatten_union(schema: &Schema, id: SchemaNodeId) -> Vec<SchemaNodeId> {
    let mut leaves = Vec::new();
    let mut visited_ids = HashSet::default();
    let mut pending_ids = vec![id];
    while let Some(id) = pending_ids.pop() {
        match schema.get_node(id) {
            _ if !visited_ids.insert(id) => {}
            SchemaNode::Union(union) => pending_ids.extend(union.branches.iter().rev()),
            SchemaNode::Never => {}
            _ => leaves.push(id),
        }
    }
    leaves
}

/// Merges the enums in `branches`, so that a typo is compared with all their values.
fn merge_enums(schema: &mut Schema, mut branches: Vec<SchemaNodeId>) -> Vec<SchemaNodeId> {
    let get_enum_values = |id: SchemaNodeId| match schema.get_node(id) {
        SchemaNode::Enum(values) => Some(values),
        _ => None,
    };
    let enums: Vec<&EnumValues> = branches.iter().filter_map(|&id| get_enum_values(id)).collect();
    if enums.len() > 1 {
        let merged_values = EnumValues {
            strings: Names::new(enums.iter().flat_map(|values| values.strings.iter())),
            numbers: enums.iter().flat_map(|values| values.numbers.iter().copied()).collect(),
            booleans: enums.iter().flat_map(|values| values.booleans.iter().copied()).collect(),
        };
        branches.retain(|&id| get_enum_values(id).is_none());
        branches.insert(0, SchemaNodeId(schema.nodes.len() as u32));
        schema.nodes.push(SchemaNode::Enum(merged_values));
    }
    branches
}

fn are_mutually_exclusive(schema: &Schema, branches: &[SchemaNodeId]) -> bool {
    let leaves: Vec<Vec<SchemaNodeId>> = branches.iter().map(|&id| flatten_union(schema, id)).collect();
    leaves.iter().map(Vec::len).sum::<usize>() <= MAX_PAIRWISE_BRANCH_COUNT
        && leaves.iter().enumerate().all(|(index, branch_leaves)| {
            leaves[..index].iter().flatten().all(|&a| branch_leaves.iter().all(|&b| are_disjoint(schema, a, b)))
        })
}

/// Returns whether no value matches both `a` and `b`. `false` may also mean that this is not proven.
fn are_disjoint(schema: &Schema, a: SchemaNodeId, b: SchemaNodeId) -> bool {
    match (schema.get_node(a), schema.get_node(b)) {
        (SchemaNode::Enum(a), SchemaNode::Enum(b)) => {
            a.strings.iter().all(|name| b.strings.find_exact(name.as_bytes()).is_none())
                && a.numbers.iter().all(|number| !b.numbers.contains(number))
                && a.booleans.iter().all(|boolean| !b.booleans.contains(boolean))
        }
        (SchemaNode::Object(a), SchemaNode::Object(b)) => {
            has_conflicting_field(schema, a, b) || has_conflicting_field(schema, b, a)
        }
        _ => !schema.get_allowed_types(a).intersects(schema.get_allowed_types(b)),
    }
}

/// Returns whether `a` requires a field that `b` forbids or restricts to disjoint enum values.
fn has_conflicting_field(schema: &Schema, a: &ObjectConstraints, b: &ObjectConstraints) -> bool {
    let is_enum = |id: SchemaNodeId| matches!(schema.get_node(id), SchemaNode::Enum(_));
    a.names.iter().zip(&a.fields).filter(|(_, field)| field.is_required).any(|(name, field)| {
        match b.names.find_exact(name.as_bytes()).map(|index| b.fields[index].schema_id) {
            Some(other) => is_enum(field.schema_id) && is_enum(other) && are_disjoint(schema, field.schema_id, other),
            None => b.additional_properties == AdditionalProperties::Forbidden && b.patterns.is_empty(),
        }
    })
}

fn iter_object_branches(
    schema: &Schema,
    id: SchemaNodeId,
) -> impl Iterator<Item = (SchemaNodeId, Option<&ObjectConstraints>)> {
    let branches =
        schema.iter_branches(id).filter(|&branch| schema.get_allowed_types(branch).intersects(Types::OBJECT));
    branches.map(|branch| (branch, schema.iter_objects(branch).next()))
}

fn find_discriminator(schema: &Schema, id: SchemaNodeId) -> Option<Discriminator> {
    let objects: Vec<_> = iter_object_branches(schema, id)
        .map(|(branch, constraints)| Some((branch, constraints?)))
        .collect::<Option<_>>()?;
    let [(_, first), _, ..] = objects.as_slice() else { return None };
    first.names.iter().find_map(|key| {
        let mut rows = Vec::new();
        for (branch, constraints) in &objects {
            let SchemaNode::Enum(tags) =
                schema.get_node(constraints.fields[constraints.names.find_exact(key.as_bytes())?].schema_id)
            else {
                return None;
            };
            rows.extend(tags.strings.iter().map(|tag| (tag, *branch)));
        }
        let tags = BranchTable::new(&rows);
        (!rows.is_empty() && tags.names.len() == rows.len()).then(|| Discriminator { key: key.into(), tags })
    })
}

/// Returns whether no two different keys of the branches of `id` have the same normalized form.
fn has_distinct_normalized_keys(schema: &Schema, id: SchemaNodeId) -> bool {
    let mut names_by_normalized_key = HashMap::default();
    schema
        .iter_objects(id)
        .flat_map(|constraints| constraints.names.iter())
        .all(|name| *names_by_normalized_key.entry(fold(name)).or_insert(name) == name)
}

fn find_discriminating_keys(schema: &Schema, id: SchemaNodeId) -> BranchTable {
    if iter_object_branches(schema, id).count() < 2 {
        return BranchTable::default();
    }
    let mut owners: HashMap<&str, Option<SchemaNodeId>> = HashMap::default();
    for (branch, constraints) in iter_object_branches(schema, id) {
        for name in constraints.iter().flat_map(|constraints| constraints.names.iter()) {
            owners.entry(name).and_modify(|owner| *owner = None).or_insert(Some(branch));
        }
    }
    BranchTable::new(&owners.into_iter().filter_map(|(name, owner)| Some((name, owner?))).collect::<Vec<_>>())
}
