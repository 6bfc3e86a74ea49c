//! ROCgdb's view of the GPU, in which each wave is a thread with a number.

use std::collections::BTreeMap;

use lanes::Mask;

use super::error::{Result, refuse};
use super::{Coordinates, Session};
use crate::expression::names::THREAD_VARIABLES;
use crate::target::{BlockId, Launch, ThreadId, WarpId};
use crate::value::Value;

/// Waves are numbered from 1 as they are first seen, and keep their numbers for a run of the program.
#[derive(Default)]
pub(super) struct Numbers {
    known: BTreeMap<WarpId, u32>,
    /// The lane that was last looked at in each.
    lanes: BTreeMap<WarpId, u32>,
}

/// A resident warp that has not ended.
#[derive(Clone, Debug)]
pub struct Wave {
    pub number: u32,
    pub id: WarpId,
    pub launch: Launch,
    /// The lanes that have not exited, and those of them that run next.
    pub live: Mask,
    pub active: Mask,
    /// The one through which it is seen.
    pub lane: u32,
    pub size: u32,
}

impl Wave {
    pub fn thread(&self, lane: u32) -> ThreadId {
        ThreadId { warp: self.id, lane }
    }

    pub fn coordinates(&self, lane: u32) -> Coordinates {
        Coordinates::new(self.thread(lane), &self.launch, self.size)
    }
}

impl Session {
    /// In the order of their numbers. There are none if the program is not running.
    pub fn waves(&mut self) -> Result<Vec<Wave>> {
        let Some(target) = &mut self.target else { return Ok(Vec::new()) };
        let (Numbers { known, lanes }, mut waves) = (&mut self.numbers, Vec::new());
        lanes.extend(self.focus.map(|thread| (thread.warp, thread.lane)));
        for launch in target.launches()? {
            let size = target.device()?.warp_size;
            for block in target.blocks(launch.id)? {
                for (index, paths) in (0..).zip(&block.warps) {
                    let id = WarpId { block: BlockId { launch: launch.id, index: block.index }, index };
                    let live = paths.iter().fold(Mask::NONE, |live, path| live | path.lanes);
                    let running =
                        paths.iter().find(|path| !matches!(path.waiting, machine::Waiting::Lanes(_)));
                    let active = running.map_or(Mask::NONE, |path| path.lanes);
                    let Some(first) = active.lowest().or(live.lowest()) else { continue };
                    let lane = lanes.get(&id).copied().filter(|&lane| live.contains(lane as usize));
                    let (next, lane) = (known.len() as u32 + 1, lane.unwrap_or(first as u32));
                    let number = *known.entry(id).or_insert(next);
                    waves.push(Wave { number, id, launch: launch.clone(), live, active, lane, size });
                }
            }
        }
        waves.sort_by_key(|wave| wave.number);
        Ok(waves)
    }

    pub fn focused_wave(&mut self) -> Result<Wave> {
        let focus = self.focus()?;
        let found = self.waves()?.into_iter().find(|wave| wave.id == focus.warp);
        found.ok_or(crate::target::Error::Exited.into())
    }

    /// Sets gdb's variables for the number of a thread's wave, if an expression may need them.
    pub(super) fn note_thread(&mut self, thread: Option<ThreadId>, expression: &str) -> Result<()> {
        for name in THREAD_VARIABLES.into_iter().filter(|name| expression.contains(&format!("${name}"))) {
            if !self.platform().is_cuda() {
                let wave = self.waves()?.into_iter().find(|wave| thread.is_some_and(|it| it.warp == wave.id));
                self.history.set(name, Value::from_integer(wave.map_or(0, |wave| wave.number.into())));
            }
        }
        Ok(())
    }

    pub fn wave_numbered(&mut self, number: u32) -> Result<Wave> {
        match self.waves()?.into_iter().find(|wave| wave.number == number) {
            Some(wave) => Ok(wave),
            None if (1..=self.numbers.known.len()).contains(&(number as usize)) => {
                refuse(format!("Thread ID {number} has terminated."))
            }
            None => refuse(format!("Unknown thread {number}.")),
        }
    }
}
