//! The runtime's names for types, fields and methods, as a programmer would write them.

use firsthand_heap::{Maker, Nature, Role, Type};

/// Deeper generic arguments are left as the runtime wrote them.
const MAX_NESTING: usize = 64;

pub(super) const TIMER_QUEUE: &str = "System.Threading.TimerQueue";
pub(super) const SCHEDULED_TIMER: &str = "System.Threading.TimerQueueTimer";

/// The roles that a name gives away. A pattern that ends in `*` is a prefix.
const ROLES: [(&str, Role); 7] = [
    ("System.Collections.*", Role::Collection),
    ("System.Runtime.CompilerServices.ConditionalWeakTable<*", Role::Collection),
    ("System.Threading.ThreadLocal<*", Role::Collection),
    (TIMER_QUEUE, Role::Collection),
    (SCHEDULED_TIMER, Role::Timer),
    ("System.Threading.Timer", Role::Timer),
    ("System.Threading.TimerHolder", Role::Timer),
];

const LIBRARY_NAMESPACES: [&str; 5] =
    ["System.", "MS.Internal.", "Microsoft.AspNetCore.", "Microsoft.Extensions.", "Microsoft.Win32."];

const BOXES: &str = "Boolean Byte Char Decimal Double Int16 Int32 Int64 SByte Single UInt16 UInt32 UInt64";
/// The task of an `async` method that is waiting. Its argument has the method's locals.
const STATE_MACHINE_BOX: &str = "StateMachineBox<";

pub(super) fn described(name: String, is_delegate: bool) -> Type {
    let is_box = name.strip_prefix("System.").is_some_and(|name| BOXES.split(' ').any(|primitive| primitive == name));
    let (label, role) = (label(&name), if is_delegate { Role::Delegate } else { role(&name) });
    let ty = Type::new(name, role);
    Type { label, nature: if is_box { Nature::Boxed } else { ty.nature }, ..ty }
}

/// The state machine in a waiting method's task, or else the type itself.
pub(super) fn unboxed(name: &str) -> &str {
    let inner =
        name.strip_prefix("System.Runtime.CompilerServices.").and_then(|rest| rest.split_once(STATE_MACHINE_BOX));
    inner.and_then(|(_, inner)| inner.strip_suffix('>')).filter(|inner| inner.contains("+<")).unwrap_or(name)
}

/// What a programmer would call a type that the compiler made for a method: `Shop.Outbox+<Run>d__1`.
fn label(name: &str) -> Option<String> {
    let inner = Some(unboxed(name)).filter(|inner| inner.contains("+<") && !inner.ends_with(']'))?;
    let (plain, (_, made)) = (without_arguments(inner), inner.rsplit_once("+<")?);
    let owner = plain.split_once("+<")?.0.rsplit('.').next()?;
    if made.starts_with(">c__DisplayClass") {
        return Some(format!("closure in {owner}"));
    }
    let (method, _) =
        made.split_once(">d").filter(|(_, number)| number.chars().next().is_none_or(|c| "_<".contains(c)))?;
    // That of a lambda or a local function has its method's name in brackets again.
    let method = method.trim_start_matches('<').split('>').next()?;
    // Without its task, a state machine may as well be an iterator's.
    Some(format!("{} {owner}.{method}", if unboxed(name) == name { "locals of" } else { "async" }))
}

pub(super) fn is_library(name: &str) -> bool {
    LIBRARY_NAMESPACES.iter().any(|namespace| name.starts_with(namespace))
}

pub(super) fn maker(name: &str) -> Maker {
    let name = unboxed(name);
    let is_reflection = ["System.Runtime", "System.Reflection.Runtime"]
        .iter()
        .any(|prefix| name.strip_prefix(prefix).is_some_and(|rest| rest.starts_with(char::is_uppercase)));
    match name {
        _ if is_reflection => Maker::Runtime,
        _ if is_library(name) || name.ends_with(']') => Maker::Platform,
        _ if name.starts_with('<') || name.contains("+<") => Maker::Generated,
        _ => Maker::Application,
    }
}

/// The same for a generic definition and for each of its instantiations.
pub(super) fn without_arguments(name: &str) -> String {
    let (mut text, mut depth) = (String::new(), 0_usize);
    for c in name.chars() {
        // Compilers start the names that they make up with a bracket.
        depth += usize::from(c == '<' && (depth > 0 || !(text.is_empty() || text.ends_with(['.', '+']))));
        text.extend((depth == 0).then_some(c));
        depth = depth.saturating_sub(usize::from(c == '>'));
    }
    text
}

pub(super) fn role(name: &str) -> Role {
    let matches = |pattern: &str| pattern.strip_suffix('*').map_or(name == pattern, |prefix| name.starts_with(prefix));
    let listed = || ROLES.iter().find(|(pattern, _)| matches(pattern)).map_or(Role::Plain, |&(_, role)| role);
    if name.ends_with(']') { Role::Array } else { listed() }
}

/// Turns ``Outer`1+Inner[[System.Int32, System.Private.CoreLib]][]`` into `Outer<System.Int32>+Inner[]`.
/// A definition's parameters come out empty: `Outer<>+Inner`.
pub(super) fn of_type(raw: &str) -> String {
    read_type(&mut &*raw, 0)
}

/// The property, parameter or local that a field such as `<Name>k__BackingField` stands for.
pub(super) fn of_field(raw: &str) -> &str {
    let is_storage = |kind: &str| ["k__BackingField", "i__Field", "P"].contains(&kind) || kind.starts_with("5__");
    match raw.strip_prefix('<').and_then(|rest| rest.rsplit_once('>')) {
        Some((name, kind)) if !name.is_empty() && is_storage(kind) => name,
        _ => raw,
    }
}

/// Drops a method's parameters, and the arguments of a generic one.
pub(super) fn of_method(raw: &str) -> String {
    let mut rest = raw.split('(').next().unwrap_or(raw);
    let owner = read_type(&mut rest, 0);
    owner + &read_type(&mut rest, 0)
}

fn read_type(rest: &mut &str, nesting: usize) -> String {
    let name = read_until(rest, &['[', ']', ',', '*']);
    let mut arguments = Vec::new();
    if rest.starts_with("[[") && nesting < MAX_NESTING {
        while let Some(after) = rest.strip_prefix("[[").or_else(|| rest.strip_prefix(",[")) {
            *rest = after;
            arguments.push(read_type(rest, nesting + 1));
            read_until(rest, &[']']);
            *rest = rest.strip_prefix(']').unwrap_or(rest);
        }
        *rest = rest.strip_prefix(']').unwrap_or(rest);
    }

    let separator = if arguments.is_empty() { "," } else { ", " };
    let mut arguments = arguments.into_iter();
    let mut text = String::new();
    for (level, part) in name.split('+').enumerate() {
        text += if level == 0 { "" } else { "+" };
        match part.rsplit_once('`').and_then(|(stem, arity)| Some((stem, arity.parse::<u8>().ok()?))) {
            Some((stem, arity)) => {
                let own: Vec<_> = (0..arity).map(|_| arguments.next().unwrap_or_default()).collect();
                text += &format!("{stem}<{}>", own.join(separator));
            }
            None => text += part,
        }
    }
    if arguments.len() > 0 {
        text += &format!("<{}>", arguments.collect::<Vec<_>>().join(separator));
    }
    // Array ranks and pointers.
    loop {
        let length = match rest.as_bytes() {
            [b'*', ..] => 1,
            [b'[', b']' | b',' | b'*', ..] => rest.find(']').map_or(rest.len(), |end| end + 1),
            _ => return text,
        };
        text += &rest[..length];
        *rest = &rest[length..];
    }
}

/// Takes text up to one of `stops` that no backslash escapes.
fn read_until(rest: &mut &str, stops: &[char]) -> String {
    let (mut text, mut chars) = (String::new(), rest.chars());
    while let Some(c) = chars.clone().next().filter(|c| !stops.contains(c)) {
        chars.next();
        text.extend(if c == '\\' { chars.next() } else { Some(c) });
    }
    *rest = chars.as_str();
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn arguments_go_to_the_level_that_declares_them() {
        for (raw, written) in [
            ("Shop.View[,][]", "Shop.View[,][]"),
            (
                "G.Dictionary`2+Entry[[S.String, Core],[Shop.View[], Shop]][]",
                "G.Dictionary<S.String, Shop.View[]>+Entry[]",
            ),
            ("A`1+B`1[[G.List`1[[X, x, Version=1.0]], Core],[Y, y]]", "A<G.List<X>>+B<Y>"),
            ("G.Dictionary`2+Entry", "G.Dictionary<,>+Entry"),
            (r"Job+<IRun<A\,B>.Go>d__1", "Job+<IRun<A,B>.Go>d__1"),
            ("S.Int32*[]", "S.Int32*[]"),
        ] {
            assert_eq!(of_type(raw), written);
        }
    }

    #[test]
    fn a_field_is_named_for_what_it_stores() {
        let fields = ["<Name>k__BackingField", "<cart>P", "<view>5__2", "<>4__this", "<Main>b__0", "_items"];
        assert_eq!(fields.map(of_field), ["Name", "cart", "view", "<>4__this", "<Main>b__0", "_items"]);
    }

    #[test]
    fn what_the_compiler_made_is_named_for_its_method() {
        let task = |inner| {
            format!(
                "System.Runtime.CompilerServices.AsyncTaskMethodBuilder<System.Int32>+AsyncStateMachineBox<{inner}>"
            )
        };
        assert_eq!(label(&task("Shop.Outbox+<ExecuteAsync>d__1")).unwrap(), "async Outbox.ExecuteAsync");
        assert_eq!(label(&task("Shop.Outbox<A.B>+<>c+<<Run>b__0_1>d<A.B>")).unwrap(), "async Outbox.Run");
        assert_eq!(label("Shop.Outbox+<>c__DisplayClass2_0").unwrap(), "closure in Outbox");
        assert_eq!(["Shop.Outbox", "Shop.Outbox+<>c", "G.List<Shop.Outbox+<Run>d__1>"].map(label), [None, None, None]);
    }

    #[test]
    fn a_method_loses_its_parameters() {
        assert_eq!(of_method("Shop.Program.Main(System.String[])"), "Shop.Program.Main");
        assert_eq!(of_method("Shop.Box`1[[S.__Canon, Core]].Open(Int32)"), "Shop.Box<S.__Canon>.Open");
    }
}
