//! The rules that come from `firsthand.toml`.

use firsthand_replace::Reason::*;
use firsthand_replace::{Request, digest, workspace};
use firsthand_workspace::Workspace;

use crate::support::{NEW, OLD, Scene, TARGET, by_path};

fn configured(config: &str) -> (Scene, Workspace) {
    let scene = Scene::new();
    scene.put("firsthand.toml", config);
    let workspace = Workspace::find(scene.root.path()).unwrap();
    (scene, workspace)
}

#[test]
fn only_what_is_listed_can_be_replaced_and_never_the_config() {
    let by_id = Request::Target { id: "app".into(), expected: digest(OLD.as_bytes()) };
    for (config, request, reason) in [
        ("", by_path(TARGET), Some(TargetIdUnknown)),
        ("replace.allow = ['docs', 'src/**']", by_path(TARGET), None),
        ("replace.allow = ['src/*.rs']", by_path(TARGET), Some(TargetIdUnknown)),
        ("replace = { allow = ['src'], max_bytes = 17 }", by_path(TARGET), Some(ProposedSizeExceeded)),
        ("replace.targets.app.path = 'src/app.txt'", by_id, None),
        ("replace.targets.app.path = 'src/app.txt'", by_path(TARGET), Some(TargetIdUnknown)),
        ("replace.allow = ['**']", by_path("./firsthand.toml"), Some(TargetProtected)),
    ] {
        let (scene, workspace) = configured(config);
        assert_eq!(workspace::replace(&workspace, &request, NEW.as_bytes()).unwrap().reason(), reason, "{config}");
        assert_eq!(scene.read(TARGET), if reason.is_none() { NEW } else { OLD });
    }
}

#[test]
fn the_listed_files_are_known_even_from_a_config_that_is_broken() {
    let config = "replace.targets.app.path = 'src/app.txt'\n";
    let listed = |config: &str| {
        let (_scene, workspace) = configured(config);
        workspace.listed_files().iter().map(|path| path.display().to_string()).collect::<Vec<_>>()
    };
    assert_eq!(listed(config), [TARGET, "firsthand.toml"]);
    let utf16: String = config.chars().flat_map(|character| [character, '\0']).collect();
    for broken in [format!("mistake\n{config}"), utf16] {
        assert!(listed(&broken).contains(&TARGET.to_owned()));
    }
}
