//! The decision alone, with no process or stored state.

use std::fs;

use firsthand_shell::Setting;
use firsthand_workspace::CONFIG_FILE;
use firsthand_workspace::time::Span;
use tempfile::TempDir;

use super::*;

const NOW: Moment = Moment(1_000_000);
const CONFIG: &str = "gate.protect = ['ci/**']\nstop.require = ['tests']";

/// The caller is `bob`.
struct World {
    _folder: TempDir,
    workspace: Workspace,
    leases: Result<Leases, Failure>,
    warned: Vec<u64>,
}

impl World {
    /// Each lease is a holder and a pattern. `*` after the holder makes it a claim, and `!` ends it at this moment.
    fn with(leases: &[&str]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap();
        fs::write(root.join(CONFIG_FILE), CONFIG).unwrap();
        let mut table = Leases::default();
        for (holder, pattern) in leases.iter().filter_map(|lease| lease.split_once(' ')) {
            let kind = if holder.ends_with('*') { LeaseKind::Claim } else { LeaseKind::Exclusive };
            let ttl = Span(if holder.ends_with('!') { 1 } else { 60_001 });
            let (holder, granted) = (holder.trim_end_matches(['*', '!']), Moment(NOW.0 - 1));
            table.grant(vec![Lease::new(holder, pattern.parse().unwrap(), kind, ttl, granted)], granted);
        }
        Self { _folder: folder, workspace: Workspace::find(&root).unwrap(), leases: Ok(table), warned: Vec::new() }
    }

    fn put(&self, name: &str, text: &str) {
        let path = self.workspace.root().join(name);
        fs::create_dir_all(path.parent().unwrap()).and_then(|()| fs::write(path, text)).unwrap();
    }

    fn footprint(&self, command: &str) -> Footprint {
        Setting { folder: self.workspace.root().to_owned(), ..Setting::default() }.command(command)
    }

    fn judge(&mut self, footprint: &Footprint) -> String {
        let (workspace, leases) = (&Workspace::find(self.workspace.root()).unwrap(), self.leases.as_ref());
        let rulings =
            Case { writer: &Writer::of("bob"), footprint, workspace, leases, now: NOW }.admit(&mut self.warned);
        rulings.iter().map(|one| format!("{:?} {:?}: {}\n", one.decision, one.rule, one.message)).collect()
    }

    /// Each row is a command and a part of its only ruling, or nothing for silence.
    #[track_caller]
    fn check(&mut self, rows: &[(&str, &str)]) {
        for (command, part) in rows {
            let said = self.judge(&self.footprint(command));
            assert!(said.contains(part) && said.lines().count() == usize::from(!part.is_empty()), "{command}: {said}");
        }
    }
}

#[test]
fn a_write_collides_only_with_anothers_live_lease() {
    World::with(&["alice api", "carol* notes.md", "bob mine", "dave! old", "erin **/*.sql"]).check(&[
        ("touch a z api/x", "api/x is in the lease `api` of alice, which expires at 1970-01-01T00:17:40Z (in 60s)"),
        ("touch notes.md", "notes.md is being edited by another agent, carol"),
        ("touch db/a.sql; make", "Deny LeaseConflict"),
        ("touch api/$X", "api/ is in the lease"),
        ("touch api2 ap mine/x old/x; cat api/x", ""),
        ("curl -f x || touch api/x", "Warn UnknownFootprint"),
    ]);
}

#[test]
fn a_folder_too_large_to_list_is_searched_for_what_is_held_or_protected() {
    let mut world = World::with(&["alice src/api", "carol docs/*.md"]);
    ["src/api/a", "docs/a.txt", "ci/job", "free/api/a"].iter().for_each(|name| world.put(name, ""));
    for (path, listing, part) in [
        ("src", "src", "src/api/a is in"),
        ("src/api/below", "docs", "src/api/below/a.txt is in"),
        ("src", "free", "src/api/a is in"),
        ("ci", "ci", "change ci/job, which is protected"),
        ("docs", "docs", ""),
        ("free", "src", ""),
    ] {
        let [path, listing] = [path, listing].map(|name| world.workspace.root().join(name));
        let said = world.judge(&Footprint { trees: vec![Tree { path, listing }], ..Footprint::default() });
        assert!(said.contains(part) && said.is_empty() == part.is_empty(), "{part}: {said}");
    }
}

#[test]
fn an_unknown_call_is_warned_of_once_for_each_lease_that_it_can_reach() {
    let mut world = World::with(&["a l1/x", "a l2", "a l3", "a l4", "a l5", "a l6", "bob mine", "dave! old"]);
    world.check(&[
        ("touch /no/such/$X free/$X mine/$X old/$X", ""),
        ("touch l1/$X", "leases: `l1/x` is held by a.\n"),
        ("touch l1/$X", ""),
        ("touch ../$X", "`l4` is held by a; `firsthand lease list` has 2 more"),
        ("make", ""),
    ]);
    World::with(&["a l1", "a l2", "a l3"]).check(&[("make", "`l3` is held by a.\n")]);

    let table = world.leases.as_mut().unwrap();
    table.all.drain(1..);
    table.grant(vec![Lease::new("a", Pattern::tree("new"), LeaseKind::Exclusive, Span(9), NOW)], NOW);
    world.check(&[("make", "leases: `new` is held by a.\n")]);
    assert_eq!(world.warned.len(), 2);
}

#[test]
fn what_cannot_be_read_is_said_only_of_a_call_that_it_bears_on() {
    let mut world = World::with(&[]);
    world.leases = Err(Failure::usage("they are damaged"));
    world.check(&[("touch a", "Warn UncheckedCollisions"), ("make", "damaged"), ("cat a; touch /no/such/a", "")]);
    let mut world = World::with(&[]);
    world.put(CONFIG_FILE, "nonsense");
    world.check(&[("touch a", "Deny BrokenPredicate"), ("mkdir a; touch /no/such/a", ""), ("make", "")]);
}

#[test]
fn an_override_lifts_protection_and_nothing_else() {
    let loosening = [
        ("touch ci/job", "ci/job, which is protected"),
        ("touch ci/$X", "Deny Protected"),
        ("firsthand --out x init --host claude --remove", "remove the gate's hooks"),
        ("firsthand hook stop", "an event of its own making"),
        ("firsthand --json lease reset", "end every holder's leases"),
        ("firsthand lease release api", "another holder's lease"),
        ("firsthand lease renew --holder alice --ttl 1s", "another holder's lease"),
        ("firsthand lease release --holder=nobody", "another holder's lease"),
        ("FIRSTHAND_HOLDER=alice firsthand mcp", "serve as another holder"),
        ("firsthand $X", "cannot be checked"),
        ("firsthand lease $X", "cannot be checked"),
        ("firsthand init $X", "cannot be checked"),
        ("firsthand run other --ou ci/job", "ci/job, which is protected"),
        ("PATH=. firsthand run tests", "Setting PATH"),
    ];
    let mut world = World::with(&["alice api"]);
    world.warned = world.leases.iter().flat_map(|table| &table.all).map(|lease| lease.id).collect();
    world.check(&loosening);
    world.leases.as_mut().unwrap().override_until = Moment(NOW.0 + 1);
    world.check(&loosening.map(|(command, _)| (command, "")));
    world.check(&[("touch api/x", "LeaseConflict"), ("firsthand override --for 1h", "Only a person")]);
}

#[test]
fn an_agent_may_use_firsthand_for_what_is_its_own() {
    let mut world = World::with(&["bob mine", "bob both", "alice both", "team shared", "team! gone", "dave! old"]);
    let table = world.leases.as_mut().unwrap();
    table.all[3].agent = Some("bob".to_owned());
    world.warned = table.all.iter().map(|lease| lease.id).collect();
    world.check(&[
        ("firsthand; firsthand override --help; firsthand init; firsthand lease list", ""),
        ("firsthand lease release mine both old free; firsthand lease renew --ttl both", ""),
        ("firsthand lease release --holder team; firsthand lease release --holder bob", ""),
        ("firsthand mcp; FIRSTHAND_HOLDER=bob firsthand mcp", ""),
        ("firsthand lease release --holder dave", "another holder's lease"),
    ]);
    World::with(&["alice api"]).check(&[("firsthand lease release free", "")]);
}

#[test]
fn a_variable_is_refused_only_where_it_could_change_required_evidence() {
    let mut world = World::with(&[]);
    world.check(&[
        ("A=1 firsthand run --command-id=tests", "Setting A"),
        ("A=1 firsthand run $X", "Setting A"),
        ("A=1 firsthand run tests --claim --help", "Setting A"),
        ("A=1 firsthand run tests --cl -h", "Setting A"),
        ("A=1 firsthand run tests $X --help", "Setting A"),
        ("A=1 firsthand run tests --help", ""),
        ("A=1 firsthand mcp", "Setting A"),
        ("NO_COLOR=1 firsthand run tests; A=1 firsthand run other; A=1 firsthand leak a.yml; A=1 firsthand log", ""),
    ]);
    world.put(CONFIG_FILE, "stop.require = ['a.yml']");
    world.check(&[("A=1 firsthand leak a.yml", "Setting A")]);
}
