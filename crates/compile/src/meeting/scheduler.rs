//! Runs a kernel's lanes as coroutines, so that they can wait for each other anywhere.
//!
//! The kernel becomes one loop. In each turn every lane that is ready runs to its next meeting, or to its end. Then the
//! whole wave is together, and holds those meetings to which all members have come. A lane that has ended stays in the
//! loop, since LLVM would put off its last instructions until the loop was over.

use std::collections::{BTreeSet, HashSet};

use super::luggage::{self, Stop};
use super::{Answer, Meeting, Offer, Poll, ballot};
use crate::ir::{Code, Label, Slot, U32, U64, Value};

/// The kind of meeting of a lane that has ended, and the place of one that cannot go on.
const NONE: i32 = -1;

pub struct Scheduler<'c> {
    code: &'c Code,
    pub spins: HashSet<Poll>,
    prologue: Label,
    gathering: Label,
    /// The start, and each meeting. A lane's place is an index into these.
    stops: Vec<Stop>,
    kinds: BTreeSet<Meeting>,
    /// Each lane's meeting, its place after that, and what it offers, which is replaced by the answer.
    kind: Slot<'c>,
    place: Slot<'c>,
    a: Slot<'c>,
    b: Slot<'c>,
    members: Slot<'c>,
}

impl<'c> Scheduler<'c> {
    /// Comes before the kernel's first instruction.
    pub fn begin(code: &'c Code, spins: HashSet<Poll>) -> Self {
        let [kind, place, a, b, members] =
            ["kind", "place", "a", "b", "members"].map(|name| code.slot(name, U32));
        let (prologue, gathering, start) = (code.label(), code.label(), code.label());
        code.jump(prologue);
        code.begin(start);
        Self {
            code,
            spins,
            prologue,
            gathering,
            stops: vec![Stop { arrival: None, departure: start }],
            kinds: BTreeSet::new(),
            kind,
            place,
            a,
            b,
            members,
        }
    }

    pub fn meet(&mut self, meeting: Meeting, offer: Offer<'c>) -> Answer<'c> {
        let (arrival, departure) = (self.code.label(), self.code.label());
        self.leave(meeting as i32, self.stops.len() as i32, offer, arrival);
        self.kinds.insert(meeting);
        self.stops.push(Stop { arrival: Some(arrival), departure });
        self.code.begin(departure);
        Answer { value: self.a.get(), present: self.b.get() }
    }

    fn leave(&self, kind: i32, place: i32, offer: Offer<'c>, through: Label) {
        self.kind.set(kind);
        self.place.set(place);
        self.a.set(offer.a);
        self.b.set(offer.b);
        self.members.set(offer.members);
        self.code.jump(through);
    }

    /// Comes where threads end, and leaves the code where the wave does.
    pub fn finish(self) {
        let (code, next) = (self.code, self.code.slot("next", U32));
        let [ended, dispatch, serving, end] = [(); 4].map(|()| code.label());
        self.leave(NONE, NONE, Offer::empty(code), ended);
        let places = luggage::carry(code, &self.stops, &[self.a, self.b], [ended, self.gathering]);
        code.begin(self.prologue);
        code.comment("The scheduler of lanes that wait for each other");
        if self.kinds.contains(&Meeting::Arrive) {
            code.call_void("ptx.barrier.reset", &[]);
        }
        code.begin(dispatch);
        code.switch(next.get(), &places, self.gathering);

        code.begin(self.gathering);
        let (kind, members) = (self.kind.get(), self.members.get());
        let is_live = kind.is_not(NONE);
        code.branch(in_wave(is_live), serving, end);
        code.begin(serving);
        next.set(NONE);
        let needs_members =
            self.kinds.iter().any(|&meeting| meeting != Meeting::Yield && !meeting.is_of_block());
        let is_complete = needs_members.then(|| {
            let alike = code.call(U32, "ptx.match", &[kind, members]);
            (members & ballot(is_live) & !alike).is(0)
        });
        for &meeting in &self.kinds {
            let is_here = kind.is(meeting as i32);
            let is_ready = match is_complete {
                _ if meeting.is_of_block() => !in_wave(is_live & !is_here),
                Some(is_complete) if meeting != Meeting::Yield => is_here & is_complete,
                _ => is_here,
            };
            code.when(is_ready, || {
                let answer = meeting.hold(Offer { a: self.a.get(), b: self.b.get(), members });
                // A lane that has ended must bring nothing to the next count.
                self.a.set(answer.value.except(!is_live, 0));
                self.b.set(answer.present);
                next.set(self.place.get());
            });
        }
        code.jump(dispatch);
        code.begin(end);
    }
}

/// Whether the condition holds for any lane of the wave.
fn in_wave(condition: Value<'_>) -> Value<'_> {
    condition.code.call(U64, "ptx.wave.ballot", &[condition]).is_not(0)
}
