//! Classes: their names, their fields, and the sizes of their objects.

use firsthand_heap::{Nature, Role, Type, TypeId};
use rustc_hash::FxHashMap;

use super::file::{ClassDump, Cursor, Hprof, Id, REFERENCE};
use super::special::Special;
use crate::content::Flaw;

const MAX_DEPTH: usize = 1024;
const MAX_CLASSES: usize = 1 << 23;
const MAX_FIELDS: usize = 1 << 26;
/// The classes may have this many fields, counting inherited ones, and one more for each byte of the file.
const FREE_FIELDS: usize = 1 << 22;
const PRIMITIVES: [(char, &str); 8] = [
    ('Z', "boolean"),
    ('C', "char"),
    ('F', "float"),
    ('D', "double"),
    ('B', "byte"),
    ('S', "short"),
    ('I', "int"),
    ('J', "long"),
];

const BOXES: [&str; 8] = ["Boolean", "Byte", "Character", "Double", "Float", "Integer", "Long", "Short"];

/// The first pattern that a name starts with gives its role.
const ROLES: [(Role, &[&str]); 4] = [
    (Role::Timer, &["java.util.TaskQueue", "java.util.concurrent.ScheduledThreadPoolExecutor$ScheduledFutureTask"]),
    (
        Role::Delegate,
        &[
            "java.beans.PropertyChange",
            "java.beans.ChangeListenerMap",
            "javax.swing.event.EventListenerList",
            "java.awt.AWTEventMulticaster",
        ],
    ),
    (
        Role::Plain,
        &[
            "java.util.Timer",
            "java.util.Optional",
            "java.util.logging.",
            "java.util.regex.",
            "java.util.zip.",
            "java.util.jar.",
            "java.util.concurrent.atomic.",
            "java.util.concurrent.ThreadPoolExecutor",
            "java.util.concurrent.FutureTask",
            "java.util.concurrent.CompletableFuture",
            "java.util.concurrent.Executors",
        ],
    ),
    (Role::Collection, &["java.util.", "java.lang.ThreadLocal$ThreadLocalMap"]),
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Form {
    Instance,
    ReferenceArray,
    PrimitiveArray,
    /// A class itself.
    Mirror,
}

/// One of an instance's fields.
pub(super) struct Member {
    pub(super) name: Id,
    pub(super) declarer: TypeId,
    pub(super) offset: u32,
}

pub(super) struct Layout {
    pub(super) form: Form,
    /// The bytes of an instance in the file.
    pub(super) length: usize,
    /// The estimated size of an instance, or of each element.
    pub(super) size: u64,
    /// The strong references.
    pub(super) references: Vec<Member>,
    /// The weak reference and the primitive fields that the reader needs.
    pub(super) referent: Option<u32>,
    pub(super) coder: Option<u32>,
    pub(super) special: Special,
}

/// Type ids are the classes in turn, then the eight primitive arrays, and then that of the classes themselves.
pub(super) struct Classes {
    pub(super) dumps: Vec<ClassDump>,
    pub(super) by_id: FxHashMap<Id, TypeId>,
    pub(super) types: Vec<Type>,
    pub(super) layouts: Vec<Layout>,
    pub(super) array_header: u64,
}

impl Classes {
    /// `reference_size` is what a reference took in the running JVM, which the file does not say.
    pub(super) fn new(hprof: &Hprof<'_>, mut dumps: Vec<ClassDump>, reference_size: u64) -> Result<Self, Flaw> {
        dumps.sort_by_key(|class| class.id);
        dumps.dedup_by_key(|class| class.id);
        let corrupt = |what: &str| Flaw::Corrupt(format!("a class has {what}"));
        let name = |class: &ClassDump| Some(source_name(&hprof.name(*hprof.class_names.get(&class.id)?)?));
        let names =
            dumps.iter().take(MAX_CLASSES).map(name).collect::<Option<Vec<_>>>().ok_or_else(|| corrupt("no name"))?;
        let by_id = dumps.iter().map(|class| class.id).zip(0..).collect();
        let header = if hprof.id_size == 4 { 8 } else { 12 };
        let mut classes = Self { dumps, by_id, types: Vec::new(), layouts: Vec::new(), array_header: header + 4 };

        let bare = |form, size| Layout {
            form,
            length: 0,
            size,
            references: Vec::new(),
            referent: None,
            coder: None,
            special: Special::No,
        };
        let mut field_budget = MAX_FIELDS.min(FREE_FIELDS + hprof.bytes.len());
        for class in 0..classes.dumps.len() {
            let layout = match names.get(class).ok_or_else(|| corrupt("too many peers"))?.ends_with(']') {
                true => Some(bare(Form::ReferenceArray, reference_size)),
                false => classes.lay_out(
                    hprof,
                    &names,
                    class,
                    bare(Form::Instance, header),
                    reference_size,
                    &mut field_budget,
                ),
            };
            classes.layouts.push(layout.ok_or_else(|| corrupt("impossible fields or ancestors"))?);
        }
        classes.types = names.into_iter().map(described).collect();
        for ((_, name), element) in PRIMITIVES.into_iter().zip(0..) {
            classes.types.push(Type::new(format!("{name}[]"), Role::Array));
            classes.layouts.push(bare(Form::PrimitiveArray, 1 << (element % 4)));
        }
        classes.types.push(Type::new("java.lang.Class", Role::Globals));
        classes.layouts.push(bare(Form::Mirror, reference_size));
        Ok(classes)
    }

    /// A class's own fields come first, and then each ancestor's.
    fn lay_out(
        &self,
        hprof: &Hprof<'_>,
        names: &[String],
        mut class: usize,
        mut layout: Layout,
        reference_size: u64,
        budget: &mut usize,
    ) -> Option<Layout> {
        for _ in 0..MAX_DEPTH {
            let ClassDump { fields, parent, .. } = &self.dumps[class];
            layout.special = Special::of(&names[class]).unwrap_or(layout.special);
            *budget = budget.checked_sub(fields.len())?;
            for &(name, basic_type) in fields {
                let (offset, length) = (layout.length as u32, Cursor::new(&[], 0, hprof.id_size).size_of(basic_type)?);
                match (names[class].as_str(), *hprof.names.get(&name)?, basic_type) {
                    ("java.lang.ref.Reference", b"referent", REFERENCE) => layout.referent = Some(offset),
                    // The collector's own list.
                    ("java.lang.ref.Reference", b"discovered", _) => {}
                    ("java.lang.String", b"coder", _) => layout.coder = Some(offset),
                    (.., REFERENCE) => layout.references.push(Member { name, declarer: class as TypeId, offset }),
                    _ => {}
                }
                layout.length += length;
                layout.size += if basic_type == REFERENCE { reference_size } else { length as u64 };
            }
            if *parent == 0 {
                return Some(Layout { size: layout.size.next_multiple_of(8), ..layout });
            }
            class = *self.by_id.get(parent)? as usize;
        }
        None
    }

    /// `element` is HPROF's number for the type, from 4 to 11.
    pub(super) fn primitive_array(&self, element: u8) -> TypeId {
        self.dumps.len() as TypeId + TypeId::from(element - 4)
    }

    /// The class and then its ancestors. [`Self::new`] has checked that those of any but an array's come to an end.
    pub(super) fn lineage(&self, class: TypeId) -> impl Iterator<Item = TypeId> {
        let parent = |&class: &TypeId| self.by_id.get(&self.dumps.get(class as usize)?.parent).copied();
        std::iter::successors(Some(class), parent).take(MAX_DEPTH)
    }

    pub(super) fn mirror(&self) -> TypeId {
        self.types.len() as TypeId - 1
    }
}

fn described(name: String) -> Type {
    let (role, is_box) = (role(&name), name.strip_prefix("java.lang.").is_some_and(|name| BOXES.contains(&name)));
    let ty = Type::new(name, role);
    Type { nature: if is_box { Nature::Boxed } else { ty.nature }, ..ty }
}

fn role(name: &str) -> Role {
    let listed = ROLES.iter().find(|(_, patterns)| patterns.iter().any(|pattern| name.starts_with(pattern)));
    match listed {
        _ if name.ends_with(']') => Role::Array,
        _ if name.ends_with("$$Lambda") => Role::Delegate,
        listed => listed.map_or(Role::Plain, |&(role, _)| role),
    }
}

/// Turns `[Ljava/lang/String;` into `java.lang.String[]`, and drops the address from a lambda's name.
pub(crate) fn source_name(internal: &str) -> String {
    let element = internal.trim_start_matches('[');
    let dimensions = internal.len() - element.len();
    let primitive = PRIMITIVES.iter().find(|(letter, _)| dimensions > 0 && element.chars().eq([*letter]));
    let class =
        if dimensions > 0 { element.strip_prefix('L').unwrap_or(element).trim_end_matches(';') } else { element };
    let class = class.find("$$Lambda").map_or(class, |start| &class[..start + "$$Lambda".len()]);
    let class = ["+0x", "/0x"].iter().find_map(|mark| class.split_once(mark)).map_or(class, |(stem, _)| stem);
    primitive.map_or(class, |(_, name)| name).replace('/', ".") + &"[]".repeat(dimensions)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_as_in_source() {
        let names = [
            "java/util/Map$Entry",
            "[[I",
            "[LI;",
            "Shop$$Lambda$14+0x00007f3c1c001000",
            "a/Form$MH+0x0000000800c04400",
        ];
        assert_eq!(names.map(source_name), ["java.util.Map$Entry", "int[][]", "I[]", "Shop$$Lambda", "a.Form$MH"]);
    }

    /// Each class has that name, and all but the first inherit its fields.
    fn family(name: &[u8], count: Id, fields: usize) -> Result<Classes, Flaw> {
        let class_names = (1..=count).map(|class| (class, 0)).collect();
        let hprof = Hprof { id_size: 4, names: [(0, name)].into_iter().collect(), class_names, ..Hprof::default() };
        let class = |id| {
            let (parent, fields) = if id == 1 { (0, vec![(0, REFERENCE); fields]) } else { (1, Vec::new()) };
            ClassDump { id, parent, loader: 0, others: Vec::new(), statics: Vec::new(), fields }
        };
        Classes::new(&hprof, (1..=count).map(class).collect(), 4)
    }

    #[test]
    fn a_small_file_cannot_have_millions_of_inherited_fields() {
        assert!(family(b"A", 10, 60_000).is_ok());
        assert!(matches!(family(b"A", 100, 60_000), Err(Flaw::Corrupt(_))));
    }

    #[test]
    fn a_long_name_that_classes_share_is_cut() {
        assert!(family(&[b'A'; 100_000], 10, 0).unwrap().types.iter().all(|ty| ty.name.len() <= 4096));
    }
}
