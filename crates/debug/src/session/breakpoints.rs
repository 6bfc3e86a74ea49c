//! The table of breakpoints and watchpoints, which share their numbers and outlive runs of the program.

use super::error::{Error, Result, refuse};
use super::{Hit, Location, Place, Session, Watch, Wave, Words};
use crate::target::{self, Traps};

#[derive(Clone, Debug)]
pub struct Breakpoint {
    pub number: u32,
    pub trigger: Trigger,
    /// Change it with [`Session::set_condition`].
    pub condition: Option<String>,
    /// The only one that it stops, if it is not for all.
    pub wave: Option<Wave>,
    pub is_enabled: bool,
    /// Whether its first stop deletes it.
    pub is_temporary: bool,
    /// How many more hits pass without a stop.
    pub ignore_count: u64,
    /// In this run, one for each warp that came by with a lane that met the condition.
    pub hits: u64,
    /// For a front end to run at each stop.
    pub commands: Vec<String>,
    /// The arguments of a `printf` for a front end to run in place of the stop.
    pub prints: Option<String>,
}

#[derive(Clone, Debug)]
pub enum Trigger {
    Code(Code),
    Watch(Watch),
}

#[derive(Clone, Debug)]
pub struct Code {
    pub location: Location,
    /// Empty while it is pending.
    pub places: Vec<Place>,
    /// Its places in code that has been replaced, which a launch may still be running.
    replaced: Vec<Place>,
}

impl Breakpoint {
    /// Empty for a watchpoint, and for a breakpoint that is pending.
    pub fn places(&self) -> &[Place] {
        match &self.trigger {
            Trigger::Code(code) => &code.places,
            Trigger::Watch(_) => &[],
        }
    }
}

impl Session {
    /// In the order of their numbers.
    pub fn breakpoints(&self) -> &[Breakpoint] {
        &self.breakpoints
    }

    pub fn breakpoint_mut(&mut self, number: u32) -> Result<&mut Breakpoint> {
        self.breakpoints.iter_mut().find(|each| each.number == number).ok_or(Error::NoBreakpoint(number))
    }

    /// Sets a breakpoint, which is pending until code that has its location is launched.
    pub fn add_breakpoint(&mut self, location: Location, condition: Option<&str>) -> Result<&mut Breakpoint> {
        let mut code = Code { location, places: Vec::new(), replaced: Vec::new() };
        self.place(&mut code)?;
        if code.places.is_empty() && !self.options.allows_pending {
            return refuse(format!(
                "No loaded device code is at {}, and `set breakpoint pending` is off.",
                code.location
            ));
        }
        self.check_condition(condition, &code.places)?;
        self.add(Trigger::Code(code), condition)
    }

    pub(super) fn add(&mut self, trigger: Trigger, condition: Option<&str>) -> Result<&mut Breakpoint> {
        self.last_breakpoint += 1;
        self.breakpoints.push(Breakpoint {
            number: self.last_breakpoint,
            trigger,
            condition: condition.map(str::to_owned),
            wave: None,
            is_enabled: true,
            is_temporary: false,
            ignore_count: 0,
            hits: 0,
            commands: Vec::new(),
            prints: None,
        });
        self.breakpoint_mut(self.last_breakpoint)
    }

    pub fn set_condition(&mut self, number: u32, condition: Option<&str>) -> Result<()> {
        let places = self.breakpoint_mut(number)?.places().to_vec();
        self.check_condition(condition, &places)?;
        self.breakpoint_mut(number)?.condition = condition.map(str::to_owned);
        Ok(())
    }

    /// Refuses a condition that means nothing at any of the places. One that is pending is checked when it is hit.
    fn check_condition(&mut self, condition: Option<&str>, places: &[Place]) -> Result<()> {
        let Some(condition) = condition else { return Ok(()) };
        let mut inspector = self.inspector();
        let mut outcome = Ok(());
        for place in places {
            outcome = inspector.check(condition, place.pc, place.hidden);
            if outcome.is_ok() {
                break;
            }
        }
        Ok(outcome?)
    }

    pub fn delete_breakpoint(&mut self, number: u32) -> Result<()> {
        self.breakpoint_mut(number)?;
        self.breakpoints.retain(|each| each.number != number);
        Ok(())
    }

    fn place(&mut self, code: &mut Code) -> Result<()> {
        if self.target.is_some() {
            let (current, replaced) = self.modules()?;
            code.places = self.places_among(&current, &code.location)?;
            code.replaced = self.places_among(&replaced, &code.location)?;
            // A kernel's new module need not have the other kernels of the old.
            if code.places.is_empty() {
                code.places = std::mem::take(&mut code.replaced);
            }
        }
        Ok(())
    }

    /// Finds every breakpoint's places anew, after code has been loaded or patched.
    pub(super) fn place_breakpoints(&mut self) -> Result<()> {
        for index in 0..self.breakpoints.len() {
            let Trigger::Code(mut code) = self.breakpoints[index].trigger.clone() else { continue };
            self.place(&mut code)?;
            let breakpoint = &mut self.breakpoints[index];
            let has_changed = breakpoint.places() != code.places;
            breakpoint.trigger = Trigger::Code(code);
            if has_changed {
                self.front_end.breakpoint_changed(breakpoint);
            }
        }
        Ok(())
    }

    /// Forgets what belongs to an earlier run.
    pub(super) fn reset_breakpoints(&mut self) {
        for breakpoint in &mut self.breakpoints {
            breakpoint.hits = 0;
            if let Trigger::Code(code) = &mut breakpoint.trigger {
                code.places.clear();
                code.replaced.clear();
            }
        }
    }

    /// Deletes the breakpoints for single waves, whose numbers mean nothing in another run.
    pub(super) fn drop_wave_breakpoints(&mut self) {
        let dropped = self.breakpoints.extract_if(.., |each| each.wave.is_some());
        self.notices.extend(dropped.filter_map(|Breakpoint { number, wave, .. }| {
            let thread = wave?.number;
            Some(format!(
                "Thread-specific breakpoint {number} deleted - thread {thread} no longer in the thread list."
            ))
        }));
    }

    /// A sentence for each breakpoint that is still pending.
    pub(super) fn never_placed(&self) -> Vec<String> {
        let flags = Words::of(self.platform.unwrap_or_default()).for_lines;
        let notice = |breakpoint: &Breakpoint| match &breakpoint.trigger {
            Trigger::Code(code) if code.places.is_empty() && breakpoint.is_enabled => {
                let needs = |what: &str| format!(" {what} need {flags}, and host code needs --gdb.");
                let advice = match code.location {
                    Location::Line { .. } => needs("Device lines"),
                    Location::Function { .. } => needs("Inlined functions"),
                    Location::Address(_) => String::new(),
                };
                Some(format!(
                    "warning: breakpoint {} ({}) was never placed: no device code that was launched has \
                     it.{advice}",
                    breakpoint.number, code.location
                ))
            }
            _ => None,
        };
        self.breakpoints.iter().filter_map(notice).collect()
    }

    /// Counts a hit, and gives it unless it is to be ignored.
    pub(super) fn count_hit(&mut self, number: u32) -> Option<Hit> {
        let breakpoint = self.breakpoint_mut(number).ok()?;
        breakpoint.hits += 1;
        if breakpoint.ignore_count > 0 {
            breakpoint.ignore_count -= 1;
            return None;
        }
        let (commands, prints) = (breakpoint.commands.clone(), breakpoint.prints.clone());
        let hit = Hit { number, is_temporary: breakpoint.is_temporary, commands, prints };
        self.breakpoints.retain(|each| each.number != number || !each.is_temporary);
        Some(hit)
    }

    pub(super) fn traps(&self) -> Traps {
        let mut traps = Traps {
            on_launch_end: self.options.breaks_on_end,
            on_launch: self.options.breaks_on_launch || self.wants_next_launch,
            on_api_failure: self.options.stops_on_api_failure,
            ..Traps::default()
        };
        for breakpoint in self.breakpoints.iter().filter(|each| each.is_enabled) {
            let (number, condition) = (breakpoint.number, breakpoint.condition.clone());
            match &breakpoint.trigger {
                Trigger::Code(code) => {
                    let places = code.places.iter().chain(&code.replaced);
                    let places = places.map(|place| (place.pc, place.hidden)).collect();
                    let warp = breakpoint.wave.as_ref().map(|wave| wave.id);
                    traps.breakpoints.push(target::Breakpoint { number, places, condition, warp });
                }
                Trigger::Watch(Watch { kind, watched, .. }) => {
                    let (kind, watched) = (*kind, watched.clone());
                    traps.watchpoints.push(target::Watchpoint { number, kind, watched, condition });
                }
            }
        }
        traps
    }
}
