//! Finding a project's tests, and writing the config that requires them.

use std::fs;
use std::path::Path;

use firsthand_record::Failure;
use firsthand_record::gate::Suite;
use firsthand_sys::supervise::Launch;
use firsthand_workspace::{CONFIG_FILE, Workspace};
use serde_json::Value;

use super::{files, not_understood, read, unwritable};

/// A command, and the file that shows that it applies.
type Found = Option<(Vec<String>, String)>;
type Finder = fn(&Project) -> Found;

/// By the id that each gets in a project with several.
const FINDERS: [(&str, Finder); 7] = [
    ("node", node),
    ("python", python),
    ("cargo", cargo),
    ("go", go),
    ("dotnet", dotnet),
    ("maven", maven),
    ("gradle", gradle),
];

struct Project<'a> {
    root: &'a Path,
    /// Its tracked and unignored files, from the root.
    files: Vec<String>,
}

/// Adds them to a config that says nothing of commands or requirements yet, and returns what it added.
pub(super) fn require(workspace: &Workspace) -> Result<Vec<Suite>, Failure> {
    let path = workspace.root().join(CONFIG_FILE);
    let old = read(&path).map_err(|error| not_understood(CONFIG_FILE, error.to_string()))?.unwrap_or_default();
    let is_decided = old
        .parse::<toml_edit::DocumentMut>()
        .map_or(true, |config| config.contains_key("run") || config.contains_key("stop"));
    let suites = if is_decided { Vec::new() } else { find(workspace) };
    if suites.is_empty() {
        return Ok(suites);
    }
    let list = |words: Vec<&String>| toml_edit::Array::from_iter(words).to_string();
    let commands: String =
        suites.iter().map(|suite| format!("{} = {}\n", suite.id, list(suite.argv.iter().collect()))).collect();
    let added = format!(
        "{}# What `firsthand run ID` may start.\n[run.commands]\n{commands}\n\
         # What has to pass before an agent is done, and for `firsthand verify`.\n[stop]\nrequire = {}\n",
        if old.is_empty() {
            ""
        } else if old.ends_with('\n') {
            "\n"
        } else {
            "\n\n"
        },
        list(suites.iter().map(|suite| &suite.id).collect()),
    );
    let added = if old.contains("\r\n") { added.replace('\n', "\r\n") } else { added };
    files::store(&path, Some(&(old + &added)), workspace.root()).map_err(|error| unwritable(CONFIG_FILE, error))?;
    Ok(suites)
}

fn find(workspace: &Workspace) -> Vec<Suite> {
    let tree = workspace.snapshot().into_iter().flat_map(|tree| tree.absolute_paths().collect::<Vec<_>>());
    let project =
        Project { root: workspace.root(), files: tree.filter_map(|path| workspace.relative(&path)).collect() };
    let mut found: Vec<_> = FINDERS.into_iter().filter_map(|(id, find)| Some((id, find(&project)?))).collect();
    // A Makefile mostly wraps one of the others.
    found.extend(found.is_empty().then(|| make(&project)).flatten().map(|make| ("make", make)));
    let is_alone = found.len() == 1;
    let suite = |(id, (argv, found_in))| Suite {
        id: if is_alone { "tests".to_owned() } else { format!("{id}-tests") },
        argv,
        found_in,
    };
    found.into_iter().map(suite).collect()
}

impl Project<'_> {
    fn has(&self, name: &str) -> bool {
        self.root.join(name).exists()
    }

    fn text(&self, name: &str) -> String {
        fs::read_to_string(self.root.join(name)).unwrap_or_default().trim_start_matches('\u{feff}').to_owned()
    }

    fn can_start(&self, program: &str) -> bool {
        Launch::new(&[program], self.root).is_ok()
    }

    fn by_file(&self, names: &[&str], line: &str) -> Found {
        names.iter().find(|name| self.has(name)).map(|name| (words(line), (*name).to_owned()))
    }
}

fn words(line: &str) -> Vec<String> {
    line.split(' ').map(str::to_owned).collect()
}

fn node(project: &Project) -> Found {
    let package: Value = serde_json::from_str(&project.text("package.json")).ok()?;
    // `npm init` writes a script that only fails.
    package["scripts"]["test"].as_str().filter(|script| !script.contains("no test specified"))?;
    let locks = [("pnpm", "pnpm-lock.yaml"), ("yarn", "yarn.lock"), ("bun", "bun.lock"), ("bun", "bun.lockb")];
    let declared = package["packageManager"].as_str().and_then(|name| name.split('@').next());
    let manager =
        locks.into_iter().find(|(manager, lock)| declared.map_or_else(|| project.has(lock), |name| name == *manager));
    let line = match manager {
        // `bun test` is Bun's own runner, and not the script.
        Some(("bun", _)) => "bun run test".to_owned(),
        Some((manager, _)) => format!("{manager} test"),
        None => "npm test".to_owned(),
    };
    Some((words(&line), "package.json".to_owned()))
}

fn python(project: &Project) -> Found {
    let is_test = |path: &&String| {
        let name = path.rsplit('/').next().unwrap_or(path);
        name.ends_with("_test.py") || (name.starts_with("test_") && name.ends_with(".py"))
    };
    let settings = [
        "pytest.ini",
        "pyproject.toml",
        "setup.cfg",
        "tox.ini",
        "conftest.py",
        "setup.py",
        "requirements.txt",
        "requirements-dev.txt",
    ];
    let configured = settings
        .into_iter()
        .find(|name| *name == "pytest.ini" && project.has(name) || project.text(name).contains("pytest"));
    // A project in another language can have a script with tests somewhere.
    let is_python = settings.iter().any(|name| project.has(name))
        || !["package.json", "Cargo.toml", "go.mod", "pom.xml", "Makefile"].iter().any(|name| project.has(name));
    let found_in = configured.or(project.files.iter().find(is_test).filter(|_| is_python).map(String::as_str))?;
    let managers = [("uv", "uv.lock"), ("poetry", "poetry.lock"), ("pdm", "pdm.lock")];
    let manager = managers.into_iter().find(|(manager, lock)| project.has(lock) && project.can_start(manager));
    let environment = [".venv/bin/python", "venv/bin/python"].into_iter().find(|python| project.has(python));
    let starter = match (manager, environment) {
        (Some((manager, _)), _) => format!("{manager} run"),
        (None, Some(python)) => format!("{python} -m"),
        (None, None) => format!("{} -m", if project.can_start("python") { "python" } else { "python3" }),
    };
    Some((words(&format!("{starter} pytest")), found_in.to_owned()))
}

fn cargo(project: &Project) -> Found {
    let is_workspace = project.text("Cargo.toml").lines().any(|line| line.trim() == "[workspace]");
    project.by_file(&["Cargo.toml"], if is_workspace { "cargo test --workspace" } else { "cargo test" })
}

/// Go names its tests only with `-v`.
fn go(project: &Project) -> Found {
    project.by_file(&["go.mod"], "go test -v ./...")
}

/// `dotnet test` has to be told which, unless the root has only one solution or project.
fn dotnet(project: &Project) -> Found {
    let ending = |endings: &'static [&str]| {
        project.files.iter().filter(move |path| endings.iter().any(|ending| path.ends_with(ending)))
    };
    let is_test = |path: &&String| {
        ["Test.Sdk", "MSTest", "xunit", "NUnit", "TUnit"].iter().any(|name| project.text(path).contains(name))
    };
    let test_project = ending(&[".csproj", ".fsproj", ".vbproj"]).find(is_test);
    let solution = ending(&[".sln", ".slnx"]).min_by_key(|path| path.matches('/').count());
    let file = solution.filter(|path| !path.contains('/') || test_project.is_some()).or(test_project)?;
    let at_root = ending(&[".sln", ".slnx", "proj"]).filter(|path| !path.contains('/')).count();
    let named = (at_root != 1 || file.contains('/')).then(|| file.clone());
    Some((words("dotnet test").into_iter().chain(named).collect(), file.clone()))
}

fn maven(project: &Project) -> Found {
    project.by_file(&["pom.xml"], if project.has("mvnw") { "./mvnw -B test" } else { "mvn -B test" })
}

fn gradle(project: &Project) -> Found {
    let names = ["build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts"];
    project.by_file(&names, if project.has("gradlew") { "./gradlew test" } else { "gradle test" })
}

fn make(project: &Project) -> Found {
    let file = ["GNUmakefile", "makefile", "Makefile"].into_iter().find(|name| project.has(name))?;
    let text = project.text(file);
    let is_target = |target: &&str| {
        text.lines()
            .any(|line| line.split_once(':').is_some_and(|(names, _)| names.split(' ').any(|name| name == *target)))
    };
    Some((words(&format!("make {}", ["test", "tests", "check"].into_iter().find(is_target)?)), file.to_owned()))
}
