//! When a thread that steps has arrived, going forward or back.

use super::stack::{Frame, Stack};
use crate::target::{Goal, Pc};

/// One thread's way to a goal. It is shown each instruction of the thread in turn.
#[derive(Clone)]
pub struct Plan {
    goal: Goal,
    /// Down to the frame that the goal is about. It is cut short as the thread leaves frames.
    anchor: Stack,
    origin: Frame,
    real_calls: u32,
}

impl Plan {
    /// `frame` counts from the innermost.
    pub fn new(goal: Goal, stack: Stack, frame: u32) -> Plan {
        let real_calls = stack.0[0].depth + 1;
        let anchor = stack.without(frame as usize);
        // Code without lines is stepped by the lines of its text only if no caller has any.
        let origin = match anchor.innermost() {
            own if own.has_line() => own,
            own => anchor.0.iter().find(|frame| frame.has_line()).unwrap_or(own),
        };
        Plan { goal, origin: origin.clone(), anchor, real_calls }
    }

    pub fn is_by_instruction(&self) -> bool {
        matches!(self.goal, Goal::Instruction { .. })
    }

    /// Whether an instruction in this many real calls can be passed over unseen.
    pub fn ignores(&self, real_calls: u32) -> bool {
        let anchored = self.anchor.0[0].depth + 1 - self.anchor.innermost().depth;
        match self.goal {
            Goal::Instruction { enters_calls } => !enters_calls && real_calls > self.real_calls,
            Goal::Reach { in_any_frame: true, .. } => false,
            _ => real_calls > anchored && !self.enters_calls(),
        }
    }

    /// Once a thread has returned into the toolkit's code, it stops wherever that next calls the user's.
    fn enters_calls(&self) -> bool {
        match self.goal {
            Goal::Line { enters_calls } => {
                enters_calls || !self.anchor.innermost().is_of_interest(&self.origin)
            }
            _ => false,
        }
    }

    /// Whether the thread is in the very call that is to finish, and that is a real one.
    pub fn is_finishing(&self, stack: &Stack) -> bool {
        let own =
            stack.0.get(self.anchor.0.len() - 1).filter(|own| own.depth == 0 && self.anchor.lasts_in(stack));
        self.goal == Goal::Finish && own.is_some_and(Frame::is_real)
    }

    /// Going forward: if the thread has arrived, how many inlined frames to hide.
    pub fn arrives(&mut self, stack: &Stack, has_moved: bool) -> Option<u32> {
        let level = self.anchor.deepest_shared(stack);
        let has_left = !self.anchor.lasts_in(stack);
        match &self.goal {
            Goal::Continue => None,
            Goal::Instruction { .. } => has_moved.then_some(0),
            Goal::Finish | Goal::Reach { .. } if has_left => Some(stack.hidden_below(level).unwrap_or(0)),
            Goal::Finish => None,
            Goal::Reach { .. } => self.reaches(stack, level).filter(|_| has_moved),
            Goal::Line { .. } | Goal::Onward => {
                self.anchor.0.truncate(level + 1);
                let (before, now) = (self.anchor.innermost().line(), stack.0[level].line());
                let is_onward =
                    self.goal != Goal::Onward || has_left || before.0 != now.0 || before.1 < now.1;
                if !stack.innermost().is_at_statement() {
                    None
                } else if before != now && is_onward && stack.0[level].is_of_interest(&self.origin) {
                    stack.hidden_below(level)
                } else {
                    self.entered(stack, level).next().and_then(|entered| stack.hidden_below(entered))
                }
            }
        }
    }

    fn reaches(&self, stack: &Stack, level: usize) -> Option<u32> {
        let Goal::Reach { places, in_any_frame } = &self.goal else { return None };
        let pc: Pc = stack.innermost().pc;
        stack.hidden_below(level).or(in_any_frame.then_some(0)).filter(|_| places.contains(&pc))
    }

    /// The frames below `level`, in the innermost real call, that the thread would step into.
    fn entered(&self, stack: &Stack, level: usize) -> impl DoubleEndedIterator<Item = usize> {
        let below = level + 1..if self.enters_calls() { stack.0.len() } else { 0 };
        below.filter(|&index| stack.0[index].depth == 0 && stack.0[index].is_of_interest(&self.origin))
    }
}

/// A plan that is shown the thread's instructions latest first.
pub struct Retreat {
    plan: Plan,
    /// The earliest instruction so far of the line that the thread goes back to: its time, and the frames to hide.
    candidate: Option<(u64, u32)>,
}

impl Retreat {
    pub fn new(plan: Plan) -> Retreat {
        Retreat { plan, candidate: None }
    }

    pub fn ignores(&self, real_calls: u32) -> bool {
        self.plan.ignores(real_calls)
    }

    /// Where to stop if the thread has no earlier instruction.
    pub fn candidate(&self) -> Option<(u64, u32)> {
        self.candidate
    }

    /// If the goal is now known: the time to stop at, and how many inlined frames to hide.
    pub fn arrives(&mut self, time: u64, stack: Stack) -> Option<(u64, u32)> {
        let plan = &mut self.plan;
        let level = plan.anchor.deepest_shared(&stack);
        let has_left = !plan.anchor.lasts_in(&stack);
        match plan.goal {
            Goal::Line { .. } | Goal::Onward => self.seek_line_start(time, stack, level, has_left),
            _ => plan.arrives(&stack, true).map(|hidden| (time, hidden)),
        }
    }

    fn seek_line_start(
        &mut self,
        time: u64,
        stack: Stack,
        level: usize,
        has_left: bool,
    ) -> Option<(u64, u32)> {
        let plan = &mut self.plan;
        let is_same_line = !has_left && plan.anchor.innermost().line() == stack.0[level].line();
        if self.candidate.is_some() && (has_left || (!is_same_line && stack.innermost().is_at_statement())) {
            return self.candidate;
        }
        plan.anchor.0.truncate(level + 1);
        if !stack.innermost().is_at_statement() {
            return None;
        }
        let own = Some(level).filter(|&level| stack.0[level].is_of_interest(&plan.origin));
        let level = plan.entered(&stack, level).next_back().or(own)?;
        self.candidate = stack.hidden_below(level).map(|hidden| (time, hidden)).or(self.candidate);
        plan.anchor = stack.down_to(level);
        None
    }
}
