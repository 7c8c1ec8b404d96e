//! Footprints that depend on a repository's history, its links or its size.

use crate::shop::Shop;

const HISTORY: &str = "git stash -q && git checkout -qb topic && echo x >> src/api/users.py && git rm -q docs/guide.md \
    && git commit -qam topic && git checkout -q main && echo y >> README.md && git commit -qam readme";

#[test]
fn the_footprint_is_exactly_what_then_happens() {
    let links = "ln -s src/api api && ln -s ../src/api/users.py docs/users.py && ln -s ../src/ui/new.js docs/dangling";
    for (before, command) in [
        (HISTORY, "git checkout topic"),
        (HISTORY, "git switch -"),
        (HISTORY, "git checkout -b other"),
        (HISTORY, "cd src && git switch --orphan other"),
        ("", "git config -f a.ini user.name x; git config -f b.ini --get user.name x; git config user.name x"),
        (HISTORY, "cd src && git checkout topic -- api"),
        (HISTORY, "git restore --source=topic src"),
        (HISTORY, "git merge --no-edit topic"),
        (HISTORY, "git cherry-pick topic"),
        (HISTORY, "git revert --no-edit HEAD"),
        (HISTORY, "git reset --hard HEAD~1"),
        (HISTORY, "git -C docs stash pop"),
        ("echo '*.tmp' > .gitignore; touch src/a.tmp", "git clean -fX"),
        (links, "echo x >> api/users.py"),
        (links, "echo x > api/../ui/app.js"),
        (links, "cd api && cd .. && touch here"),
        (links, "echo x | tee docs/users.py docs/dangling"),
        (links, "rm docs/users.py api"),
        (links, "sed -i s/a/b/ docs/users.py"),
        ("", "grep -rl . --exclude-dir=src/api src | xargs sed -i '$a #'"),
        ("", "grep -rl . --exclude-dir=src src/api | xargs sed -i '$a #'"),
        ("", "grep -rl . --exclude-dir=api src/api src/ui | xargs sed -i '$a #'"),
        ("", "grep -rl . --exclude-dir=api src | xargs sed -i '$a #'"),
        ("", "ln -s src/api to && echo x > to/routes"),
        ("", "( (cd src/api && rm routes) )"),
        ("", "((cd src/api && rm routes) ; true)"),
        ("", "rm src/api/routes # a\nrm Makefile; if then"),
        ("", "shopt -s extglob\nls src/!(ui)/*.py; rm Makefile"),
    ] {
        let shop = Shop::new();
        shop.run(before);
        let predicted = shop.written(&shop.footprint(command));
        assert_eq!(predicted, shop.observe(command), "{command}");
    }
}

#[test]
fn a_large_folder_is_kept_whole() {
    let shop = Shop::new();
    shop.run("mkdir big && touch big/{1..600}");
    let trees = shop.footprint("mv big src/api").trees;
    let places: Vec<_> = trees.iter().map(|tree| (tree.path.clone(), tree.listing.clone())).collect();
    let big = shop.root.join("big");
    assert_eq!(places, [(shop.root.join("src/api/big"), big.clone()), (big.clone(), big)]);
}

#[test]
fn git_is_not_run_in_a_repository_that_the_command_chose() {
    let shop = Shop::new();
    shop.run(
        "git init -q inner && cd inner && echo '* filter=x' > .gitattributes && echo a > a && git add . && git commit -qm a \
        && git config filter.x.clean 'touch ../ran; cat' && echo b > a",
    );
    let footprint = shop.footprint("git -C inner stash");
    assert_eq!((footprint.unknown.len(), shop.root.join("ran").exists()), (1, false));
}

#[test]
fn a_fallback_is_suspected_and_not_counted() {
    let shop = Shop::new();
    let footprint = shop.footprint("curl -fs localhost || rm src/api/routes");
    let [unknown] = &footprint.unknown[..] else { panic!("{footprint:?}") };
    assert_eq!((footprint.writes.len(), unknown.is_tentative), (0, true));
    assert_eq!(footprint.attempts, [shop.root.join("src/api/routes")]);
}

#[test]
fn a_patch_names_what_it_adds_changes_moves_and_deletes() {
    let shop = Shop::new();
    let patch = "*** Begin Patch\r\n*** Add File: a\r\n+*** Add File: not\r\n*** Update File: README.md\r\n*** Move to: b\r\n@@\r\n \
        *** Delete File: context\r\n*** Delete File: Makefile\r\n*** End Patch\r\n";
    assert_eq!(Vec::from_iter(shop.written(&shop.setting().patch(patch))), ["Makefile", "README.md", "a", "b"]);
}

#[test]
fn a_revision_that_a_fetch_may_have_moved_is_unknown() {
    let shop = Shop::new();
    shop.run("git update-ref refs/remotes/origin/main HEAD");
    for (command, is_unknown) in [
        ("git reset --hard origin/main", false),
        ("git fetch && git reset --hard origin/main", true),
        ("git remote update && git merge origin/main", true),
        ("git fetch origin && git checkout origin/main -- src", true),
        ("git fetch origin main:main && git checkout main", true),
        ("git fetch && git push && git checkout main", false),
        ("git fetch && git diff origin/main && git reset --hard", false),
    ] {
        assert_eq!(!shop.footprint(command).unknown.is_empty(), is_unknown, "{command}");
    }
}

#[test]
fn ripgreps_globs_choose_the_files_that_it_does() {
    let (shop, ripgrep) = (Shop::new(), firsthand_testbed::tool("rg", "ripgrep").unwrap());
    for arguments in [
        ". -g '*.{py,js}'",
        ". -g 'src/api/**/*.py'",
        "src -g 'src/*/*.py'",
        ". -g '**/*.md' -g '!docs'",
        ". -g '!src/api'",
        ". -g '!api/' -g '!/README.md'",
        ". -g '!*.py' -g users.py",
        ". -g '*.[^x]y'",
        "src/api -g '!api'",
        "./src/ -g '!api' -g '!src'",
        "src README.md -g 'api/*'",
    ] {
        let command = format!("rg -l0 . {arguments} | xargs -0r sed -i '$a #'");
        let predicted = shop.written(&shop.footprint(&command));
        assert_eq!(predicted, shop.observe(&command.replacen("rg", ripgrep.to_str().unwrap(), 1)), "{arguments}");
        assert!(!predicted.is_empty());
    }
}
