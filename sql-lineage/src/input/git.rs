//! Reads files as they are in a commit, through the `git` command. Nothing is written, and no shell is involved.

use std::ffi::OsStr;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use crate::Error;

type Files = Vec<(PathBuf, Vec<u8>)>;

/// The commit that `revision` names, and its file at `path` or those under it that are wanted.
///
/// git runs in the path's own folder, so the repository is the one that holds it.
pub(super) fn files_at(
    path: &Path,
    revision: &str,
    is_wanted: impl Fn(&Path) -> bool,
) -> Result<(String, Files), Error> {
    let (folder, within) = match (path.parent(), path.file_name()) {
        (Some(parent), Some(name)) if !path.is_dir() => (parent, name),
        _ => (path, OsStr::new(".")),
    };
    let commit = resolve(folder, revision)?;
    let list = ["ls-tree", "-r", "-z", &commit, "--"].map(OsStr::new);
    let listing = git(folder, list.into_iter().chain([within]), "")?;
    let mut paths = Vec::new();
    let mut requests = String::new();
    for entry in String::from_utf8_lossy(&listing).split_terminator('\0') {
        let (facts, name) = entry.split_once('\t').unwrap_or_default();
        if within != name && !is_wanted(Path::new(name)) {
            continue;
        }
        match facts.split(' ').collect::<Vec<_>>()[..] {
            // Only a request by name follows a link.
            ["120000", ..] if !name.contains('\n') => requests += &format!("{commit}:./{name}\n"),
            [_, "blob", id] => requests += &format!("{id}\n"),
            _ => continue,
        }
        paths.push(folder.join(name));
    }
    let replies = git(
        folder,
        ["cat-file", "--batch", "--follow-symlinks"],
        &requests,
    )?;
    let mut replies = &replies[..];
    let mut files = Vec::new();
    for path in paths {
        let Some(bytes) = next_blob(&mut replies) else {
            let path = path.display();
            return Err(Error::Git(format!(
                "git cannot give {path} as it is at {revision}"
            )));
        };
        files.push((path, bytes.to_vec()));
    }
    Ok((commit, files))
}

/// The file `name` of `folder` in `commit`, if it is there.
pub(super) fn file_at(folder: &Path, name: &str, commit: &str) -> Option<Vec<u8>> {
    git(
        folder,
        ["cat-file", "blob", &format!("{commit}:./{name}")],
        "",
    )
    .ok()
}

/// Takes `<id> blob <length>`, and the bytes on the lines after it, off the front of `replies`.
fn next_blob<'r>(replies: &mut &'r [u8]) -> Option<&'r [u8]> {
    let (header, rest) = replies.split_at(replies.iter().position(|&byte| byte == b'\n')?);
    let (_, length) = str::from_utf8(header).ok()?.split_once(" blob ")?;
    let (bytes, rest) = rest[1..].split_at_checked(length.parse().ok()?)?;
    *replies = rest.get(1..)?;
    Some(bytes)
}

fn resolve(folder: &Path, revision: &str) -> Result<String, Error> {
    if revision.is_empty() || revision.starts_with('-') {
        return Err(Error::Git(format!(
            "`{revision}` is not the name of a revision"
        )));
    }
    let is_shallow =
        git(folder, ["rev-parse", "--is-shallow-repository"], "")?.starts_with(b"true");
    let commit = format!("{revision}^{{commit}}");
    let Ok(id) = git(folder, ["rev-parse", "--verify", "--quiet", &commit], "") else {
        return Err(Error::Git(match is_shallow {
            true => format!(
                "this clone is shallow and lacks `{revision}`. Run `git fetch --unshallow origin \
                 '+refs/heads/*:refs/remotes/origin/*'`, or give actions/checkout `fetch-depth: 0`. \
                 A fetched branch is named as in `origin/main`"
            ),
            false => format!(
                "git knows no revision `{revision}`. Fetch it, and name a branch of a remote as in `origin/main`"
            ),
        }));
    };
    Ok(String::from_utf8_lossy(&id).trim().into())
}

/// What git prints when it is run in `folder` and given `input`.
fn git(
    folder: &Path,
    arguments: impl IntoIterator<Item = impl AsRef<OsStr>>,
    input: &str,
) -> Result<Vec<u8>, Error> {
    let cannot_run = |reason: io::Error| Error::Git(format!("cannot run git: {reason}"));
    let mut child = Command::new("git")
        // A hook of a linked work tree gets these, with which git would take `folder` for the top of the tree.
        .env_remove("GIT_DIR")
        .env_remove("GIT_WORK_TREE")
        .args(["--literal-pathspecs", "-C"])
        .arg(folder)
        .args(arguments)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .map_err(cannot_run)?;
    let mut stdin = child.stdin.take().expect("it was piped");
    let output = std::thread::scope(|scope| {
        // git answers while it reads, so one thread would fill both pipes and wait for ever.
        scope.spawn(move || stdin.write_all(input.as_bytes()));
        child.wait_with_output()
    });
    let output = output.map_err(cannot_run)?;
    if !output.status.success() {
        let said = String::from_utf8_lossy(&output.stderr);
        let said = said.lines().next().unwrap_or_default();
        let folder = Path::new(".").join(folder);
        return Err(Error::Git(format!(
            "git failed in {}: {said}",
            folder.display()
        )));
    }
    Ok(output.stdout)
}
