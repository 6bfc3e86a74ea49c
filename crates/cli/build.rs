//! Links a facade for each soname, and has the binary embed those, the library behind them and the Python helpers.

#[path = "build/library.rs"]
mod library;

use std::collections::BTreeSet;
use std::fmt::Write;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use object::{Object, ObjectSymbol};

use self::library::{Result, run};

const CORE: &str = "libwarpglass.so";

struct Facade {
    soname: &'static str,
    /// The core exports each of its entry points with this in front.
    prefix: &'static str,
    versions: Versions,
}

/// Which version each symbol carries.
enum Versions {
    None,
    Soname,
    /// A text in which each version, with a colon, is followed by its names. The first has all that are not listed.
    Listed(&'static str),
}

const HIP_VERSIONS: Versions = Versions::Listed(include_str!("../driver/src/hip/versions.txt"));

const FACADES: &[Facade] = &[
    Facade { soname: "libcuda.so.1", prefix: "warpglass_cuda_", versions: Versions::None },
    Facade { soname: "libcudart.so.13", prefix: "warpglass_cudart13_", versions: Versions::Soname },
    Facade { soname: "libcudart.so.12", prefix: "warpglass_cudart12_", versions: Versions::Soname },
    Facade { soname: "libnvidia-ml.so.1", prefix: "warpglass_nvml_", versions: Versions::None },
    Facade { soname: "libamdhip64.so.7", prefix: "warpglass_hip_", versions: HIP_VERSIONS },
    Facade { soname: "libamdhip64.so.6", prefix: "warpglass_hip_", versions: HIP_VERSIONS },
    Facade { soname: "libamdhip64.so.5", prefix: "warpglass_hip_", versions: HIP_VERSIONS },
];

fn main() -> Result<()> {
    let out = PathBuf::from(env::var("OUT_DIR")?);
    library::watch_sources()?;
    println!("cargo::rerun-if-env-changed=CC");
    // clippy links nothing, so empty files serve it.
    if cfg!(clippy) {
        FACADES
            .iter()
            .map(|facade| facade.soname)
            .chain([CORE])
            .try_for_each(|name| fs::write(out.join(name), ""))?;
    } else {
        let core = fs::read(library::build(&out)?)?;
        fs::write(out.join(CORE), &core)?;
        let library = object::File::parse(&*core)?;
        let exports = library.dynamic_symbols().filter_map(|symbol| symbol.name().ok()).collect();
        FACADES.iter().try_for_each(|facade| link_facade(facade, &exports, &out))?;
    }
    write_index(&out)
}

fn link_facade(facade: &Facade, exports: &BTreeSet<&str>, out: &Path) -> Result<()> {
    let Facade { soname, prefix, .. } = facade;
    let (jump, through) = match env::var("CARGO_CFG_TARGET_ARCH")?.as_str() {
        "x86_64" => ("jmp", "@PLT"),
        "aarch64" => ("b", ""),
        other => return Err(format!("Warpglass runs on x86-64 and AArch64, not {other}").into()),
    };
    let mut assembly = String::from(".section .note.GNU-stack,\"\",%progbits\n.text\n");
    for name in exports.iter().filter_map(|export| export.strip_prefix(prefix)) {
        writeln!(assembly, ".globl {name}\n.type {name}, %function")?;
        writeln!(assembly, "{name}: {jump} {prefix}{name}{through}\n.size {name}, . - {name}")?;
    }
    fs::write(out.join("facade.s"), assembly)?;
    fs::write(out.join("facade.map"), version_script(facade))?;

    let compiler = env::var("RUSTC_LINKER").or_else(|_| env::var("CC")).unwrap_or_else(|_| "cc".into());
    let mut words = compiler.split_whitespace();
    let mut link = Command::new(words.next().unwrap_or("cc"));
    link.current_dir(out).args(words).args(["-shared", "-nostdlib", "facade.s", "-o", soname]);
    link.args(["-L.", &format!("-l:{CORE}"), &format!("-Wl,-soname,{soname}")]);
    run(link.args(["-Wl,--version-script,facade.map", "-Wl,-rpath,$ORIGIN", "-Wl,-z,lazy"]))
}

fn version_script(facade: &Facade) -> String {
    const API: &str = "global: cu*; __cuda*; nvml*; *hip*; amd_*; __gnu_*; local: *;";
    let text = match facade.versions {
        Versions::None => return format!("{{ {API} }};\n"),
        Versions::Soname => return format!("{} {{ {API} }};\n", facade.soname),
        Versions::Listed(text) => text,
    };
    let mut nodes: Vec<(&str, String)> = Vec::new();
    for word in text.lines().filter(|line| !line.starts_with('#')).flat_map(str::split_whitespace) {
        match (word.strip_suffix(':'), nodes.last_mut()) {
            (Some(version), None) => nodes.push((version, API.into())),
            (Some(version), Some(_)) => nodes.push((version, String::new())),
            (None, node) => node.into_iter().for_each(|(_, names)| *names += &format!("{word}; ")),
        }
    }
    nodes.iter().map(|(version, names)| format!("{version} {{ {names} }};\n")).collect()
}

/// Writes the Rust that embeds the files, with their hash so that start-up need not compute it.
fn write_index(out: &Path) -> Result<()> {
    let mut hasher = DefaultHasher::new();
    let mut embed = |name: &str| -> Result<String> {
        fs::read(out.join(name))?.hash(&mut hasher);
        Ok(format!("Embedded {{ name: {name:?}, bytes: include_bytes!({name:?}) }}"))
    };
    let core = embed(CORE)?;
    let facades = FACADES.iter().map(|facade| embed(facade.soname)).collect::<Result<Vec<_>>>()?.join(", ");
    let python = embed_python(&mut hasher)?;
    let index = format!(
        "static CORE: Embedded = {core};\nstatic FACADES: &[Embedded] = &[{facades}];\n\
         static PYTHON: &[Embedded] = &[{python}];\n\
         const CONTENT_HASH: &str = \"{:016x}\";\n",
        hasher.finish()
    );
    Ok(fs::write(out.join("embedded.rs"), index)?)
}

/// The Rust for every source under `python/`, named by its path from this crate.
fn embed_python(hasher: &mut DefaultHasher) -> Result<String> {
    println!("cargo::rerun-if-changed=python");
    let (mut embedded, mut pending) = (String::new(), BTreeSet::from([PathBuf::from("python")]));
    while let Some(path) = pending.pop_first() {
        if path.is_dir() {
            pending.extend(fs::read_dir(&path)?.flatten().map(|entry| entry.path()));
        } else if path.extension().is_some_and(|extension| extension == "py") {
            (&path, fs::read(&path)?).hash(hasher);
            write!(
                embedded,
                "Embedded {{ name: {path:?}, bytes: include_bytes!({:?}) }},",
                path.canonicalize()?
            )?;
        }
    }
    Ok(embedded)
}
