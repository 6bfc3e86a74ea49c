//! Each way of installing, used outside the checkout.

mod git;
mod packages;
mod shells;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use tempfile::TempDir;
use testkit::{Outcome, output_guarded, repository, warpglass};

/// The folder in which `scripts/package` has put the packages of the binary under test.
pub static PACKAGES: LazyLock<PathBuf> = LazyLock::new(|| {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("packages");
    _ = fs::remove_dir_all(&folder);
    let mut package = like_warpglass(repository().join("scripts/package"));
    package.args(["--level", "1", "--binary"]).arg(binary()).arg("--out").arg(&folder);
    finish(&mut package).assert_code(0);
    folder
});

fn binary() -> PathBuf {
    warpglass().get_program().into()
}

/// A command in the environment that the tests give `warpglass`.
fn like_warpglass(program: impl AsRef<Path>) -> Command {
    let mut command = Command::new(program.as_ref());
    command.envs(warpglass().get_envs().filter_map(|(name, value)| Some((name, value?))));
    command.env_remove("CLICOLOR_FORCE").env("PIP_NO_INDEX", "1").env("PIP_DISABLE_PIP_VERSION_CHECK", "1");
    command
}

fn finish(command: &mut Command) -> Outcome {
    Outcome::new(&output_guarded(command), None)
}

/// A new user's empty home, outside the checkout. `~/.local/bin` and then these folders lead its `PATH`.
pub struct Home {
    folder: TempDir,
    tools: Vec<PathBuf>,
}

impl Home {
    pub fn new(tools: impl IntoIterator<Item = PathBuf>) -> Self {
        Self { folder: tempfile::tempdir().unwrap(), tools: tools.into_iter().collect() }
    }

    /// The same with the binary under test on `PATH`.
    pub fn with_warpglass(tools: impl IntoIterator<Item = PathBuf>) -> Self {
        Self::new(tools.into_iter().chain([binary().with_file_name("")]))
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    /// Has bash run a script there, up to the first command that fails.
    pub fn command(&self, script: &str) -> Command {
        let inherited = std::env::var_os("PATH").unwrap();
        let first = [self.path().join(".local/bin")].into_iter().chain(self.tools.iter().cloned());
        let path = std::env::join_paths(first.chain(std::env::split_paths(&inherited))).unwrap();
        let mut bash = like_warpglass("bash");
        bash.args(["-e", "-o", "pipefail", "-c", script]).current_dir(self.path());
        bash.env("HOME", self.path()).env("PATH", path).env("REPOSITORY", repository());
        for personal in ["MANPATH", "PYTHONPATH", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME"] {
            bash.env_remove(personal);
        }
        bash
    }

    pub fn run(&self, script: &str) -> Outcome {
        finish(&mut self.command(script))
    }
}
