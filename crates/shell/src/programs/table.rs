//! What each program writes. The first row that fits applies, and a program in none is unknown.

use super::effects::{self, formats, reads, unknown, writes_all, writes_listed};
use super::{Effect, Program, archives, copying, editors, find, git, inline, own_call, patch, search, text, wrappers};
use crate::Manner::{self, Clean, Replace, Revert, Stash, Switch, Tidy};

const fn row(names: &'static str, effect: Effect) -> Program {
    Program { names, effect, values: "", outputs: "", when: "", detail: "", is_wrapper: false, manner: Manner::Edit }
}

/// A program that runs its operands, after as many of its own as `detail` says.
const fn wrapper(names: &'static str, values: &'static str) -> Program {
    row(names, wrappers::runs).values(values).wrapping()
}

macro_rules! setters {
    ($($field:ident),*) => {$(
        const fn $field(self, $field: &'static str) -> Self {
            Self { $field, ..self }
        }
    )*};
}

impl Program {
    setters!(values, outputs, when, detail);

    const fn manner(self, manner: Manner) -> Self {
        Self { manner, ..self }
    }

    const fn wrapping(self) -> Self {
        Self { is_wrapper: true, ..self }
    }
}

const COPY_VALUES: &str = "-t --target-directory -S --suffix";
const INSTALL_VALUES: &str = "-t --target-directory -S --suffix -m --mode -o --owner -g --group";
const GREP_VALUES: &str =
    "-e --regexp -f --file -m -A -B -C -d -D -g --glob -t --type -T --include --exclude --exclude-dir";
const FORMATTER_VALUES: &str = "--config --config-path --edition --ext --exclude --ignore --ignore-path --indent --line-length \
    --log-level --parser --plugin --print-width --profile --rule --select --style --tab-width --target-version \
    --trailing-comma --extend-select --extend-ignore --extend-exclude --max-line-length --max-warnings --format";
const NODE_VALUES: &str = "--prefix -C --dir --cwd -w --workspace --filter -F --registry --tag";

#[rustfmt::skip]
pub(super) const PROGRAMS: &[Program] = &[
    // What prints something that a write may depend on.
    row("cat", text::concatenate),
    row("ls", text::list).values("-I -w -T"),
    row("rg", unknown).when("--pre"),
    row("grep, egrep, fgrep, rg", search::grep).values(GREP_VALUES),
    row("find", find::find),
    row("head, tail", text::ends).values("-n --lines -c --bytes"),
    row("sort", text::sort).values("-k -t -S -T").outputs("-o --output"),
    row("uniq", text::unique).values("-f -s -w"),
    row("cut", text::cut).values("-d -f -c -b"),
    row("tr", text::translate),
    row("seq", text::count).values("-f -s"),
    row("basename, dirname, realpath, readlink", text::path_part).values("-s --relative-to"),
    row("cmp, diff", text::compare).values("-U -C -x -I -L --label"),
    row("mktemp", effects::makes_temporary).values("-p --suffix"),

    // Files and folders.
    row("rm, unlink", effects::removes),
    row("rmdir", effects::removes_folder),
    row("mkdir", effects::makes_folder).values("-m --mode"),
    row("install", effects::makes_folder).values(INSTALL_VALUES).when("-d --directory"),
    row("cp", copying::copy).values(COPY_VALUES).manner(Replace),
    row("install", copying::copy).values(INSTALL_VALUES).manner(Replace),
    row("rsync", reads).values("-e -f").when("-n --dry-run --list-only"),
    row("rsync", copying::synchronise).values("-e -f --exclude --include --filter --files-from --exclude-from").manner(Replace),
    row("mv", copying::rename).values(COPY_VALUES).manner(Replace),
    row("ln, link", copying::link).values(COPY_VALUES).manner(Replace),
    row("touch", effects::touches).values("-r --reference -d --date -t"),
    row("chmod", effects::changes_mode),
    row("chown, chgrp", effects::changes_owner),
    row("tee, sponge", effects::writes_input),
    row("dd", effects::writes_assigned).detail("of=").manner(Replace),
    row("truncate, fallocate", writes_all).values("-s --size -r --reference -l --length -o").manner(Replace),
    row("shred, mkfifo, dos2unix, unix2dos, strip", writes_all).values("-n -s -m"),
    row("gzip, gunzip, bzip2, bunzip2, xz, unxz, zstd", reads).when("-c --stdout -l --list -t --test"),
    row("gzip, gunzip", effects::packs).detail(".gz"),
    row("bzip2, bunzip2", effects::packs).detail(".bz2"),
    row("xz, unxz", effects::packs).values("-T").detail(".xz"),
    row("tar", archives::tar),
    row("zip", archives::zip).values("-x -i"),
    row("xxd", effects::writes_nth).values("-c -g -l -s -o").detail("1"),
    row("unzip", reads).when("-l -p -t -v -Z"),
    row("unzip", archives::unzip).values("-d -x"),
    row("split", effects::splits).values("-l -b -n -a -C --lines --bytes --additional-suffix"),
    row("curl", effects::fills_folder).values("--output-dir").when("-O --remote-name").detail("--output-dir"),
    row("curl", reads).values("-X -H -d -u -F -w -A -b -e -m -T --data --header").outputs("-o --output -D --dump-header -c --cookie-jar"),
    row("wget", reads).outputs("-O --output-document -o").when("-O --output-document --spider"),
    row("wget", effects::fills_folder).values("-P --directory-prefix").detail("-P --directory-prefix"),
    row("iconv, less, pandoc, shuf, tree", reads).values("-f -t -n -L -I -P").outputs("-o --output"),
    row("gcc, g++, cc, c++, clang, clang++, rustc, go build", unknown).outputs("-o"),

    // Editors and interpreters.
    row("sed, gsed", editors::sed).values("-e --expression -f --file -l -i?"),
    row("awk, gawk, mawk", editors::awk).values("-F -v -f -i --include"),
    row("perl, ruby", editors::perl).values("-e -E -I -M -m -F? -i? -x? -C? -r").wrapping(),
    row("ed, ex, vi, vim, nvim", editors::line_editor).values("-c -p -u -S --cmd"),
    row("sd", editors::replaces).values("-f -n"),
    row("yq", editors::replaces).when("-i --inplace --in-place"),
    row("patch", reads).when("--dry-run"),
    row("patch", patch::patch).values("-p --strip -i --input -d --directory -F -r -z").outputs("-o --output"),
    row("apply_patch, applypatch", patch::envelope),
    row("python", inline::python).values("-c -m -W -X").wrapping(),
    row("json.tool", effects::writes_nth).values("--indent").detail("1"),
    row("venv, virtualenv, uv venv", effects::fills_operand).values("-p --python"),
    row("node", reads).when("-c --check -v").wrapping(),
    row("node", inline::node).values("-e --eval -p --print -r --require").wrapping(),

    // What runs something else.
    row("sh, bash, dash, zsh, ksh", wrappers::shell).values("-o -O --rcfile").wrapping(),
    row("source, .", wrappers::source).wrapping(),
    row("xargs", wrappers::xargs).values("-I -i? -n -P -d -a -L -s -E --max-args --max-procs --delimiter --arg-file").wrapping(),
    row("env, sudo, doas", wrappers::with_variables).values("-u --unset -C --chdir -g --user").wrapping(),
    row("command", wrappers::finds_program).when("-v -V").wrapping(),
    row("which, type, hash", wrappers::finds_program),
    wrapper("command, builtin, exec, nohup, setsid, busybox, chronic", "-a"),
    wrapper("nice, ionice, stdbuf", "-n --adjustment -c -i -o -e"),
    wrapper("time", "-f --format").outputs("-o --output"),
    wrapper("timeout, taskset", "-s --signal -k --kill-after").detail("1"),
    row("flock", wrappers::locks).values("-w --timeout -E").wrapping(),
    wrapper("npx, bunx, pnpx, uvx, npm exec, pnpm exec, pnpm dlx, yarn dlx, yarn exec, uv run, uv tool run, poetry run, \
        pipenv run, pipx run, pdm run, bundle exec", "-p --package --with --from --python --group --extra"),

    // Git.
    row("git", git::git).values("-C -c --git-dir --work-tree").wrapping(),
    row("git-fetch, git-remote update", git::moves_names),
    row("git-push", git::pushes).values("-o --push-option --repo --receive-pack --exec"),
    row("git-branch, git-tag", git::moves_names).when("-f --force -m -M -c -C --move --copy"),
    row("git-config", git::configures).values("-f --file --type --default"),
    row("git-status, git-blame, git-describe, git-shortlog, git-reflog, git-remote, git-tag, git-branch, \
        git-cat-file, git-ls-tree, git-ls-remote, git-rev-list, git-merge-base, git-show-ref, git-for-each-ref, \
        git-symbolic-ref, git-check-ignore, git-check-attr, git-count-objects, git-fsck, git-gc, git-init, git-help, git-version, \
        git-name-rev, git-cherry, git-range-diff, git-hash-object, git-notes, git-var, git-whatchanged, git-diff-tree, \
        git-diff-index, git-diff-files, git-merge-tree, git-stash list, git-stash show, git-stash store, \
        git-stash create, git-worktree list, git-worktree prune, git-submodule status, git-bisect log", reads),
    row("git-log, git-show", reads).outputs("--output"),
    row("git-archive", git::printing::archive).values("-o --output --format --prefix"),
    row("git-diff", git::printing::changes).outputs("--output"),
    row("git-ls-files", git::printing::files),
    row("git-rev-parse", git::printing::root),
    row("git-grep", git::printing::matches).values(GREP_VALUES),
    row("git-add, git-rm, git-mv, git-clean", reads).values("-e").when("-n --dry-run"),
    row("git-apply", patch::patch).values("-p --directory").when("--apply"),
    row("git-apply", reads).values("-p").when("--check --stat --numstat --summary --cached"),
    row("git-apply, git-am", patch::patch).values("-p --directory --exclude --include"),
    row("git-update-index", reads),
    row("git-add, git-stage", git::stages),
    row("git-commit", git::commits).values("-m --message -F --file -C -c --author --date --trailer --fixup"),
    row("git-rm", git::untracks).when("--cached"),
    row("git-rm", git::removes),
    row("git-mv", copying::rename).manner(Replace),
    row("git-clean", git::cleans).values("-e --exclude").manner(Clean),
    row("git-checkout, git-switch", git::checks_out).values("-b -B -c -C --orphan --create").manner(Revert),
    row("git-restore", git::restores).values("-s --source").manner(Revert),
    row("git-reset", git::resets).manner(Revert),
    row("git-stash drop, git-stash clear", git::stash::drops),
    row("git-stash pop, git-stash apply, git-stash branch", git::stash::applies).manner(Switch),
    row("git-stash push, git-stash save, git-stash", git::stash::pushes).values("-m --message").manner(Stash),
    row("git-merge, git-rebase, git-cherry-pick, git-revert", git::merges).values("-m -s -X --onto --strategy").manner(Switch),
    row("git-worktree add", effects::fills_operand).values("-b -B"),
    row("git-worktree remove", git::removes_worktree),
    row("git-worktree move", copying::rename),
    row("git-worktree lock, git-worktree unlock", reads),
    row("git-clone", effects::fills_operand).values("-b --branch --depth -o -c").detail("1"),
    row("git-format-patch", reads).when("--stdout"),
    row("git-format-patch", effects::fills_folder).values("-o").detail("-o"),

    // Formatters: first when they only check, then when they rewrite.
    row("black, isort, rustfmt, cargo fmt, ruff format, ruff check, deno fmt, terraform fmt, tofu fmt, dotnet format, mix format, \
        taplo fmt, taplo format, stylua, mdformat, zig fmt, dprint fmt", reads)
        .when("--check --check-only --diff --verify-no-changes --check-formatted -check"),
    row("isort", reads).when("-c"),
    row("prettier, biome", formats).values(FORMATTER_VALUES).when("-w --write --fix --apply").manner(Tidy),
    row("eslint, stylelint, markdownlint, oxlint, standard", formats).values(FORMATTER_VALUES).when("--fix"),
    row("ruff check, ruff", formats).values(FORMATTER_VALUES).when("--fix --fix-only --add-noqa"),
    row("gofmt, goimports, gofumpt, shfmt", formats).values("-i -r -ln -local").when("-w --write").manner(Tidy),
    row("clang-format, autopep8, yapf, autoflake, docformatter, google-java-format", formats)
        .values(FORMATTER_VALUES).when("-i --in-place --replace").manner(Tidy),
    row("rubocop", formats).when("-a -A --autocorrect --autocorrect-all -x"),
    row("black, isort, ruff format, pyupgrade", formats).values("-l -t -p --line-length --target-version --config --profile --exclude").manner(Tidy),
    row("rustfmt, deno fmt, terraform fmt, tofu fmt, mix format, taplo fmt, taplo format, stylua, mdformat, zig fmt, dart format, \
        go fmt, swiftformat, dprint fmt", formats).values(FORMATTER_VALUES).manner(Tidy),
    row("mypy", unknown).when("--html-report --txt-report --xml-report --cobertura-xml-report --linecount-report --install-types"),
    row("pyright", unknown).when("--createstub"),
    row("prettier, eslint, stylelint, markdownlint, oxlint, ruff, gofmt, goimports, gofumpt, shfmt, clang-format, autopep8, yapf, \
        flake8, pylint, pyflakes, pycodestyle, mypy, pyright, shellcheck, yamllint, hadolint, actionlint, go vet", reads)
        .outputs("-o --output-file --output --junit-xml"),
    row("tsc", reads).when("--noEmit"),

    // Package managers. They also run packages' own scripts.
    row("npm, pnpm, yarn, cargo, uv, poetry, pip, pip3", reads).when("--dry-run"),
    row("npm install, npm i, npm add, pnpm add, yarn add, bun add", unknown).when("-g --global --no-save"),
    row("npm install, npm i, npm add, npm uninstall, npm remove, npm rm, npm version, npm pkg set, npm pkg delete", writes_listed)
        .values(NODE_VALUES).detail("package.json package-lock.json"),
    row("pnpm add, pnpm remove", writes_listed).values(NODE_VALUES).detail("package.json pnpm-lock.yaml"),
    row("yarn add, yarn remove", writes_listed).values(NODE_VALUES).detail("package.json yarn.lock"),
    row("bun add, bun remove", writes_listed).values(NODE_VALUES).detail("package.json bun.lock"),
    row("cargo add, cargo remove, cargo rm", writes_listed).values("-p --package -F --features --manifest-path").detail("Cargo.toml Cargo.lock"),
    row("uv add, uv remove", writes_listed).values("--package --group --directory").detail("pyproject.toml uv.lock"),
    row("poetry add, poetry remove", writes_listed).values("-C -G --group").detail("pyproject.toml poetry.lock"),
    row("npm init, yarn init, pnpm init", effects::starts_project).values("--scope").detail("package.json"),
    row("uv init, poetry init", effects::starts_project).values("--name --python").detail("pyproject.toml"),
    row("cargo init", effects::starts_project).values("--name --vcs --edition").detail("Cargo.toml"),
    row("go mod init", effects::starts_project).detail("go.mod"),
    row("uv pip compile, uv export", reads).outputs("-o --output-file"),
    row("go get", writes_listed).detail("go.mod go.sum"),
    row("bundle add, bundle remove", writes_listed).detail("Gemfile Gemfile.lock"),
    row("make, gmake, just", reads).values("-C -f").when("-n --dry-run --just-print -q --list"),

    row("firsthand, firsthand-hook", own_call::calls_us),
    row("npm ls, npm list, npm view, npm info, npm outdated, npm why, npm explain, npm root, npm prefix, npm whoami, npm pkg get, \
        npm config get, pnpm ls, pnpm list, pnpm why, yarn list, yarn why, yarn info, pip list, pip show, pip freeze, pip check, \
        pip3 list, pip3 show, pip3 freeze, uv pip list, uv pip show, uv pip freeze, poetry show, cargo search, cargo info, \
        cargo tree, cargo metadata, go version, go env, go list, go doc, docker ps, docker images, docker logs, docker inspect, \
        kubectl get, kubectl describe, kubectl logs, gh api, gh search, gh auth status, gh pr view, gh pr list, \
        gh pr diff, gh pr checks, gh pr status, gh pr create, gh pr comment, gh pr edit, gh run view, gh run list, gh run watch, \
        gh repo view, gh issue view, gh issue list, gh issue create, gh issue comment, gh issue edit, gh issue close", reads),
    row("fd, fdfind", unknown).when("-x -X --exec --exec-batch"),
    row("ack, ag, alias, arch, b2sum, base32, base64, bat, bc, bzcat, cal, cksum, clear, cloc, column, comm, date, df, dig, dirs, \
        disown, du, envsubst, exa, expand, expr, eza, factor, fd, fdfind, file, fmt, fold, free, getconf, getent, getfacl, getopts, \
        groups, hexdump, history, host, hostname, id, jobs, join, jq, kill, ldd, locale, locate, look, lsattr, lscpu, lsof, \
        man, md5sum, more, namei, netstat, nl, nm, nproc, nslookup, numfmt, objdump, od, paste, pgrep, pidof, ping, pkill, pr, \
        printenv, ps, readelf, rev, sha1sum, sha224sum, sha256sum, sha384sum, sha512sum, shasum, sleep, ss, stat, strings, sum, \
        sync, tac, tokei, top, tput, tsort, tty, ulimit, umask, unalias, uname, unexpand, uptime, wc, whereis, who, whoami, xzcat, \
        yes, yq, zcat, zgrep, zipinfo", reads),
];
