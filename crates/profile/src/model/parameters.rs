//! The timing of each device. docs/stalls.md gives the source of every figure, and says which are estimates.

use report::profile::Peaks;

use super::Cycle;

const KIB: u32 = 1024;

/// An arithmetic pipe.
#[derive(Clone, Copy, Debug)]
pub struct Pipe {
    /// Results in each cycle, for the whole multiprocessor.
    pub lanes: u32,
    pub latency: Cycle,
}

/// A real board with this kind of multiprocessor, whose published peaks are the roofline's.
#[derive(Clone, Copy, Debug)]
pub struct Board {
    pub name: &'static str,
    pub multiprocessors: u32,
    pub megahertz: u32,
    pub gigabytes_per_second: u32,
}

#[derive(Clone, Copy, Debug)]
pub struct Parameters {
    pub board: Board,
    pub warp_size: u32,
    pub schedulers: u32,
    /// Whether the code is the hardware's own, so that no compiler will reorder it.
    pub runs_code_as_it_is: bool,
    /// Whether every kind of arithmetic goes through one pipe, in which each takes its own time.
    pub has_one_pipe: bool,
    /// That of a load of constants, unless those are operands.
    pub constant_latency: Option<Cycle>,
    pub integer: Pipe,
    pub single: Pipe,
    pub half: Pipe,
    pub double: Pipe,
    pub special: Pipe,
    pub branch_latency: Cycle,
    pub barrier_latency: Cycle,
    /// How many instructions each scheduler can have waiting for one of the memory pipes.
    pub queue_depth: usize,
    /// The fewest cycles that an instruction spends in a memory pipe.
    pub memory_interval: Cycle,
    pub texture_interval: Cycle,
    pub sector_bytes: u32,
    pub sectors_per_line: u64,
    pub lines_per_cycle: u64,
    pub l1_bytes: u32,
    pub shared_latency: Cycle,
    pub l1_latency: Cycle,
    pub l2_latency: Cycle,
    pub dram_latency: Cycle,
    /// In each direction.
    pub l2_bytes_per_cycle: u32,
    /// One multiprocessor's share, while all of them are busy.
    pub dram_bytes_per_cycle: u32,
    /// How far stores may fall behind before they hold up the pipe.
    pub write_buffer_cycles: Cycle,
    pub atomic_turn_cycles: Cycle,
}

const fn board(name: &'static str, multiprocessors: u32, megahertz: u32, gigabytes_per_second: u32) -> Board {
    Board { name, multiprocessors, megahertz, gigabytes_per_second }
}

const SM_80: Parameters = Parameters {
    board: board("A100 40 GB", 108, 1410, 1555),
    warp_size: 32,
    schedulers: 4,
    runs_code_as_it_is: false,
    has_one_pipe: false,
    constant_latency: None,
    integer: Pipe { lanes: 128, latency: 4 },
    single: Pipe { lanes: 64, latency: 4 },
    half: Pipe { lanes: 128, latency: 6 },
    double: Pipe { lanes: 32, latency: 8 },
    special: Pipe { lanes: 16, latency: 18 },
    branch_latency: 10,
    barrier_latency: 20,
    queue_depth: 5,
    memory_interval: 2,
    texture_interval: 8,
    sector_bytes: 32,
    sectors_per_line: 4,
    lines_per_cycle: 4,
    l1_bytes: 192 * KIB,
    shared_latency: 24,
    l1_latency: 36,
    l2_latency: 211,
    dram_latency: 571,
    l2_bytes_per_cycle: 64,
    dram_bytes_per_cycle: 12,
    write_buffer_cycles: 1000,
    atomic_turn_cycles: 4,
};

const FEW_DOUBLES: Pipe = Pipe { lanes: 2, latency: 48 };

const SM_75: Parameters = Parameters {
    board: board("T4", 40, 1590, 320),
    half: Pipe { lanes: 64, ..SM_80.half },
    double: FEW_DOUBLES,
    l1_bytes: 64 * KIB,
    ..SM_80
};

const SM_86: Parameters = Parameters {
    board: board("GeForce RTX 3090", 82, 1695, 936),
    single: Pipe { lanes: 128, ..SM_80.single },
    l1_bytes: 128 * KIB,
    ..SM_75
};

const SM_89: Parameters = Parameters {
    board: board("GeForce RTX 4090", 128, 2520, 1008),
    l2_latency: 277,
    dram_latency: 631,
    ..SM_86
};

const SM_90: Parameters = Parameters {
    board: board("H100 SXM", 132, 1980, 3350),
    half: SM_80.half,
    double: Pipe { lanes: 64, ..SM_80.double },
    l1_bytes: 256 * KIB,
    dram_bytes_per_cycle: 13,
    ..SM_89
};

const SM_100: Parameters =
    Parameters { board: board("B200", 148, 1980, 7700), half: SM_75.half, dram_bytes_per_cycle: 22, ..SM_90 };

const SM_103: Parameters = Parameters { double: FEW_DOUBLES, ..SM_100 };

const SM_120: Parameters = Parameters { board: board("GeForce RTX 5090", 170, 2407, 1792), ..SM_89 };

/// A wave passes through a SIMD of 16 lanes in four cycles, after which its result is there.
const CDNA_PIPE: Pipe = Pipe { lanes: 64, latency: 4 };

const GFX90A: Parameters = Parameters {
    board: board("Instinct MI210", 104, 1700, 1638),
    warp_size: 64,
    runs_code_as_it_is: true,
    has_one_pipe: true,
    constant_latency: Some(40),
    integer: CDNA_PIPE,
    single: CDNA_PIPE,
    half: CDNA_PIPE,
    double: CDNA_PIPE,
    special: Pipe { lanes: 16, latency: 16 },
    branch_latency: 16,
    memory_interval: 4,
    sector_bytes: 64,
    sectors_per_line: 1,
    lines_per_cycle: 1,
    l1_bytes: 16 * KIB,
    shared_latency: 64,
    l1_latency: 120,
    l2_latency: 215,
    dram_latency: 630,
    ..SM_80
};

const GFX942: Parameters = Parameters {
    board: board("Instinct MI300X", 304, 2100, 5300),
    sector_bytes: 128,
    l1_bytes: 32 * KIB,
    ..GFX90A
};

const RDNA_PIPE: Pipe = Pipe { lanes: 128, latency: 5 };

/// Its multiprocessor is a pair of compute units, which together have four SIMDs of 32 lanes.
const GFX1100: Parameters = Parameters {
    board: board("Radeon RX 7900 XTX", 48, 2500, 960),
    warp_size: 32,
    integer: RDNA_PIPE,
    single: RDNA_PIPE,
    half: RDNA_PIPE,
    double: Pipe { lanes: 4, latency: 32 },
    special: Pipe { lanes: 32, latency: 10 },
    memory_interval: 2,
    shared_latency: 32,
    l1_latency: 73,
    ..GFX942
};

impl Parameters {
    /// For a device named as `--gpu` names it.
    pub fn of(device: &str) -> Option<&'static Self> {
        Some(match device {
            "sm_75" => &SM_75,
            "sm_80" => &SM_80,
            "sm_86" | "sm_87" | "sm_88" => &SM_86,
            "sm_89" => &SM_89,
            "sm_90" => &SM_90,
            "sm_100" => &SM_100,
            "sm_103" => &SM_103,
            "sm_110" | "sm_120" | "sm_121" => &SM_120,
            "gfx90a" => &GFX90A,
            "gfx942" => &GFX942,
            "gfx1100" => &GFX1100,
            _ => return None,
        })
    }

    pub fn peaks(&self) -> Peaks {
        let Board { name, multiprocessors, megahertz, gigabytes_per_second } = self.board;
        let hertz = u64::from(megahertz) * 1_000_000;
        // A fused multiply-add is two operations.
        let flops = |pipe: Pipe| 2 * u64::from(pipe.lanes * multiprocessors) * hertz;
        Peaks {
            board: name.into(),
            hertz,
            bytes_per_second: u64::from(gigabytes_per_second) * 1_000_000_000,
            // A lane holds a pair.
            flops_f16: 2 * flops(self.half),
            flops_f32: flops(self.single),
            flops_f64: flops(self.double),
        }
    }

    /// For how many cycles one warp's instruction occupies its scheduler's part of the pipe.
    pub(super) fn interval(&self, pipe: Pipe) -> Cycle {
        (self.warp_size * self.schedulers).div_ceil(pipe.lanes).into()
    }
}
