//! Choosing, at run time, which vector instructions a lane loop is compiled for.

/// A set of vector instructions that this processor is known to have.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Level(Set);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Set {
    /// What the target always has: SSE2 or NEON.
    Baseline,
    #[cfg(target_arch = "x86_64")]
    Avx2,
    #[cfg(target_arch = "x86_64")]
    Avx512,
}

/// The arguments that a family of routines takes.
pub trait Signature {
    type State<'a>;
    type Input;
}

/// Code to be compiled once for each level. `run` must be `#[inline(always)]`, as must everything hot in it.
pub trait Routine<S: Signature> {
    fn run(state: &mut S::State<'_>, input: &S::Input);
}

/// A routine compiled for one level.
pub struct Compiled<S: Signature>(for<'a> unsafe fn(&mut S::State<'a>, &S::Input));

impl<S: Signature> Compiled<S> {
    /// A function that gains nothing from vector instructions, and so is the same at every level.
    pub fn plain(function: for<'a> fn(&mut S::State<'a>, &S::Input)) -> Self {
        Compiled(function)
    }

    #[inline(always)]
    pub fn call(&self, state: &mut S::State<'_>, input: &S::Input) {
        // SAFETY: the function came from a `Level`, which exists only once its instructions have been detected.
        unsafe { (self.0)(state, input) }
    }
}

impl Level {
    pub const BASELINE: Level = Level(Set::Baseline);

    /// Every level that this processor runs, narrowest first.
    pub fn available() -> Vec<Level> {
        #[cfg_attr(not(target_arch = "x86_64"), expect(unused_mut))]
        let mut levels = vec![Level::BASELINE];
        #[cfg(target_arch = "x86_64")]
        {
            use std::arch::is_x86_feature_detected as has;
            if has!("avx2") && has!("fma") && has!("f16c") && has!("bmi1") && has!("bmi2") && has!("lzcnt") {
                levels.push(Level(Set::Avx2));
                if has!("avx512f")
                    && has!("avx512bw")
                    && has!("avx512cd")
                    && has!("avx512dq")
                    && has!("avx512vl")
                {
                    levels.push(Level(Set::Avx512));
                }
            }
        }
        levels
    }

    pub fn best() -> Level {
        Level::available().pop().unwrap_or(Level::BASELINE)
    }

    #[allow(unexpected_cfgs, reason = "the fuzzer's build sets `fuzzing`")]
    pub fn compile<S: Signature, R: Routine<S>>(self) -> Compiled<S> {
        if cfg!(fuzzing) {
            // Lane loops are most of what there is to compile, and no fuzz target runs a kernel.
            return Compiled::plain(|_, _| unreachable!("a fuzz target ran a kernel"));
        }
        Compiled(match self.0 {
            Set::Baseline => R::run,
            #[cfg(target_arch = "x86_64")]
            Set::Avx2 => avx2::<S, R>,
            #[cfg(target_arch = "x86_64")]
            Set::Avx512 => avx512::<S, R>,
        })
    }
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2,fma,f16c,bmi1,bmi2,lzcnt,popcnt")]
fn avx2<S: Signature, R: Routine<S>>(state: &mut S::State<'_>, input: &S::Input) {
    R::run(state, input);
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx512f,avx512bw,avx512cd,avx512dq,avx512vl,bmi1,bmi2,lzcnt,popcnt")]
fn avx512<S: Signature, R: Routine<S>>(state: &mut S::State<'_>, input: &S::Input) {
    R::run(state, input);
}

/// Gives this thread IEEE's default rounding, with subnormals and no traps.
///
/// A new thread inherits its creator's settings, which a program built with `-ffast-math` has changed.
pub fn reset_float_environment() {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: this is the setting that Rust code assumes.
    unsafe {
        std::arch::asm!("ldmxcsr [{}]", in(reg) &0x1f80u32, options(nostack, readonly));
    }
    #[cfg(target_arch = "aarch64")]
    // SAFETY: this is the setting that Rust code assumes.
    unsafe {
        std::arch::asm!("msr fpcr, xzr", options(nostack, nomem));
    }
}
