//! The options of the commands that give a file to install.

use std::path::PathBuf;

use clap::Subcommand;
use clap_complete::Shell;

#[derive(Subcommand)]
pub enum Resource {
    /// Print warpglass.h, with which a caching allocator marks its blocks for `check`
    #[command(after_help = HEADER_EXAMPLES)]
    Header,
    /// Print the script with which a shell completes these commands and their options
    #[command(after_help = COMPLETIONS_EXAMPLES)]
    Completions {
        /// The shell that is to read it
        shell: Shell,
    },
    /// Print a manual page, or write them all
    #[command(after_help = MAN_EXAMPLES)]
    Man {
        /// The command whose page to print [default: the page that lists them]
        command: Option<String>,
        /// Write every page into this folder instead; it is created if missing
        #[arg(long, value_name = "DIR", conflicts_with = "command")]
        out: Option<PathBuf>,
    },
}

const HEADER_EXAMPLES: &str = "\
Examples:
  warpglass header > warpglass.h";

const COMPLETIONS_EXAMPLES: &str = "\
Examples:
  warpglass completions bash > ~/.local/share/bash-completion/completions/warpglass
  warpglass completions fish > ~/.config/fish/completions/warpglass.fish
  warpglass completions zsh > ~/.zfunc/_warpglass

For zsh, the folder must be in $fpath before compinit runs.";

const MAN_EXAMPLES: &str = "\
Examples:
  warpglass man check | man -l -
  warpglass man --out ~/.local/share/man/man1";
