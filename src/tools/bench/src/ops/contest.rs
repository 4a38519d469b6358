//! Runs one operation in each library, and compares the results.

use std::cell::OnceCell;
use std::iter;
use std::rc::Rc;

use anyhow::{Context, Result};

use crate::api::{Api, Generic, Library, Mkl, Role};
use crate::bench::Bench;
use crate::call::{Args, Call, NULL, args};
use crate::check::{self, Reference, Sample};
use crate::device::Buffer;
use crate::dylib::Owned;
use crate::operand::Sparse;
use crate::outcome::{Outcome, Timing};
use crate::params::Algorithm;
use crate::timing::{self, Clock};
use crate::value::Type;

/// One library's turn.
#[derive(Clone, Copy)]
pub struct Turn<'a> {
    pub library: &'a Library,
    pub api: &'a Generic,
    pub clock: Clock,
}

/// One library's time, and the arrays that it computed.
pub struct Answer {
    pub timing: Timing,
    pub indices: Vec<Rc<Buffer>>,
    pub values: Option<Rc<Buffer>>,
}

/// An operation in one library, with what its calls refer to.
pub struct Plan {
    pub prepare: Option<Call>,
    pub compute: Call,
    pub _descriptors: Vec<Owned>,
    pub _workspace: Buffer,
}

/// Each element of a result, given the bytes of the whole.
type Recurrence<'a> = &'a dyn Fn(Vec<u8>) -> Result<Reference<'a>>;
type InMkl<'a> = &'a dyn Fn(&Mkl, Clock) -> Result<Answer>;

pub struct Contest<'a> {
    pub bench: &'a Bench,
    pub ty: Type,
    /// The size of the operands.
    pub bytes: usize,
    /// The most terms in a sum.
    pub terms: usize,
    /// The element of the result that is likeliest to be wrong.
    pub focus: usize,
    /// It decides where there is no peer, or the peer disagrees.
    pub reference: Option<&'a dyn Fn() -> Reference<'a>>,
    /// It decides where there is no peer, for a result whose elements follow from earlier ones.
    pub recurrence: Option<Recurrence<'a>>,
    pub in_mkl: Option<InMkl<'a>>,
}

/// An [`Answer`] on the host, which frees the device's memory for the next library.
struct Record {
    timing: Timing,
    bytes: usize,
    indices: Vec<Sample>,
    values: Option<Sample>,
    /// The values on the device, for the recurrence.
    whole: Option<Rc<Buffer>>,
}

impl Answer {
    pub fn dense(timing: Timing, values: impl Into<Rc<Buffer>>) -> Self {
        Self { timing, indices: Vec::new(), values: Some(values.into()) }
    }

    pub fn sparse(timing: Timing, c: Sparse) -> Self {
        Self { timing, indices: vec![c.offsets, c.columns], values: Some(c.values) }
    }
}

impl<'a> Contest<'a> {
    pub fn new(bench: &'a Bench, ty: Type, bytes: usize, terms: usize) -> Self {
        Self { bench, ty, bytes, terms, focus: 0, reference: None, recurrence: None, in_mkl: None }
    }

    pub fn run(&self, measure: impl Fn(&Turn) -> Result<Answer>) -> Result<Outcome> {
        let bench = self.bench;
        let ours = self.record(&bench.ours, &measure).context("our library")?;
        let peer = bench.peer.as_ref().map(|peer| self.record(peer, &measure)).transpose();
        bench.device.synchronize().context("the peer")?;
        let mut outcome = Outcome { bytes: self.bytes + ours.bytes, ..Outcome::default() };
        let peer = peer.unwrap_or_else(|error| {
            outcome.notes.push(format!("the peer refused: {error:#}"));
            None
        });

        let reference = OnceCell::new();
        let note = self.judge(&ours, peer.as_ref(), &reference).with_context(|| {
            let peer = peer.as_ref().map(|peer| format!(", peer {:.1} µs", peer.timing.call * 1e6));
            format!(
                "wrong result (ours {:.1} µs{})",
                ours.timing.call * 1e6,
                peer.unwrap_or_default()
            )
        })?;
        outcome.notes.extend(note);
        for (name, library) in &bench.variants {
            let checked = self.record(library, &measure).and_then(|variant| {
                self.judge(&variant, Some(&ours), &reference).context("wrong result")?;
                Ok(variant.timing)
            });
            bench.device.synchronize().with_context(|| name.clone())?;
            match checked {
                Ok(timing) => outcome.variants.push((name.clone(), timing)),
                Err(error) => outcome.failures.push(format!("{name}: {error:#}")),
            }
        }
        (outcome.ours, outcome.peer) = (ours.timing, peer.map(|peer| peer.timing));
        self.repeat(&mut outcome, measure)?;
        Ok(outcome)
    }

    /// Plays the other rounds, and keeps each library's median.
    fn repeat(
        &self,
        outcome: &mut Outcome,
        measure: impl Fn(&Turn) -> Result<Answer>,
    ) -> Result<()> {
        let bench = self.bench;
        let variants = outcome.variants.iter_mut().filter_map(|(name, timing)| {
            Some((&bench.variants.iter().find(|variant| variant.0 == *name)?.1, timing))
        });
        let mut entrants: Vec<_> = iter::once((&bench.ours, &mut outcome.ours))
            .chain(bench.peer.iter().zip(&mut outcome.peer))
            .chain(variants)
            .map(|(library, timing)| (library, vec![timing.call], timing))
            .collect();
        if entrants.iter().all(|entrant| bench.clock(Role::Ours).is_brief(entrant.2.call)) {
            for _ in 1..bench.rounds {
                for (library, calls, _) in &mut entrants {
                    calls.push(self.answer(library, &measure)?.timing.call);
                }
            }
        }
        entrants.into_iter().for_each(|(_, calls, timing)| timing.call = timing::median(calls));
        Ok(())
    }

    fn answer(
        &self,
        library: &Library,
        measure: impl Fn(&Turn) -> Result<Answer>,
    ) -> Result<Answer> {
        (self.bench.announce)(library.role)?;
        let clock = self.bench.clock(library.role);
        let _environment = library.environment.enter();
        match &library.api {
            Api::Generic(api) => measure(&Turn { library, api, clock }),
            Api::Mkl(api) => self.in_mkl.context("MKL has no such routine")?(api, clock),
        }
    }

    fn record(
        &self,
        library: &Library,
        measure: impl Fn(&Turn) -> Result<Answer>,
    ) -> Result<Record> {
        let Answer { timing, indices, values } = self.answer(library, measure)?;
        let bytes = indices.iter().chain(&values).map(|array| array.bytes()).sum();
        let Some(most) = self.bench.check else {
            return Ok(Record { timing, bytes, indices: Vec::new(), values: None, whole: None });
        };
        let take = |array: &Buffer, width| Sample::take(array, width, most, self.focus);
        let indices = indices.iter().map(|array| take(array, 4)).collect::<Result<_>>()?;
        let whole = values.clone().filter(|_| self.recurrence.is_some());
        let values = values.map(|array| take(&array, self.ty.bytes())).transpose()?;
        Ok(Record { timing, bytes, indices, values, whole })
    }

    /// Fails if `record` is wrong. Returns anything else that there is to say.
    fn judge(
        &self,
        record: &Record,
        other: Option<&Record>,
        reference: &OnceCell<Reference<'a>>,
    ) -> Result<Option<String>> {
        if self.bench.check.is_none() {
            return Ok(None);
        }
        let tolerance = check::tolerance(self.ty, self.terms);
        let agrees = other.map(|other| {
            for (n, (a, b)) in record.indices.iter().zip(&other.indices).enumerate() {
                a.equals(b).with_context(|| format!("index array {n}"))?;
            }
            let mut values = record.values.iter().zip(&other.values);
            values.try_for_each(|(a, b)| a.is_near(b, self.ty, tolerance))
        });
        match (agrees, self.reference.zip(record.values.as_ref())) {
            (Some(Ok(())), _) => Ok(None),
            (Some(Err(error)), None) => Err(error),
            (None, None) => {
                let (Some(recurrence), Some(whole), Some(values)) =
                    (self.recurrence, &record.whole, &record.values)
                else {
                    return Ok(Some("not checked, for want of a peer".into()));
                };
                let reference = recurrence(whole.read(0..whole.bytes())?)?;
                values.is_near_reference(&reference, self.ty, tolerance).map(|()| None)
            }
            (agrees, Some((make, values))) => {
                values.is_near_reference(reference.get_or_init(make), self.ty, tolerance)?;
                let difference = agrees.and_then(Result::err);
                Ok(difference.map(|error| format!("the peer is inexact: our {error:#}")))
            }
        }
    }
}

impl Turn<'_> {
    /// A workspace of the size that `query` writes.
    pub fn workspace(&self, query: impl FnOnce(*mut usize) -> Result<()>) -> Result<Buffer> {
        // Some legacy routines write an int, which is the lower half on a little-endian machine.
        let mut bytes = 0;
        query(&raw mut bytes)?;
        self.allocate(bytes)
    }

    pub fn allocate(&self, bytes: usize) -> Result<Buffer> {
        Buffer::new(self.clock.device, bytes)
            .with_context(|| format!("a workspace of {} MiB does not fit", bytes >> 20))
    }

    /// The plan of a generic product, whose stages all start with the arguments `shared`.
    ///
    /// # Safety
    /// `shared` must suit the routine, and refer only to `descriptors` and to what outlives the plan.
    pub unsafe fn product(
        &self,
        names: [&str; 2],
        shared: Args,
        descriptors: Vec<Owned>,
    ) -> Result<Plan> {
        /// The stages in rocSPARSE's enums. SDDMM has a function for each instead.
        const STAGES: [i32; 3] = [1, 2, 3];
        let (api, name) = (self.api, self.api.pick(names[0], names[1]));
        // SAFETY: the caller's contract; the plan owns the workspace, which is as asked.
        unsafe {
            let has_stages = api.pick(false, name != "rocsparse_sddmm");
            let suffixes = [api.pick("_bufferSize", "_buffer_size"), "_preprocess", ""];
            let bind = |stage: usize, size: *mut usize, work| match (has_stages, stage) {
                (true, _) => api.bind(name, args![shared, STAGES[stage], size, work]),
                (false, 0) => api.bind(&[name, suffixes[0]].concat(), args![shared, size]),
                (false, _) => api.bind(&[name, suffixes[stage]].concat(), args![shared, work]),
            };
            let work = self.workspace(|size| bind(0, size, NULL)?.run())?;
            // Older releases of cuSPARSE cannot preprocess SpMV.
            let prepare = bind(1, work.size_argument(), work.ptr()).ok();
            let compute = bind(2, work.size_argument(), work.ptr())?;
            Ok(Plan { prepare, compute, _descriptors: descriptors, _workspace: work })
        }
    }

    /// The time of a call of the plan that `make` gives.
    pub fn time(&self, prepare: bool, make: impl Fn() -> Result<Plan>) -> Result<Timing> {
        let preprocess = |plan: &Plan| {
            self.clock.once(|| plan.prepare.as_ref().context("it cannot preprocess")?.run())
        };
        if prepare && !self.clock.only_warms {
            // A rehearsal on other descriptors, which pays for compiling any kernels.
            self.clock.await_idle_threads();
            preprocess(&make()?)?;
        }
        let plan = make()?;
        let preprocess = prepare.then(|| preprocess(&plan)).transpose()?;
        Ok(Timing { preprocess, ..Timing::new(self.clock.per_call(|| plan.compute.run())?) })
    }

    /// The answer of the fastest of `algorithms`, or only of the first, as `wanted`.
    pub fn fastest<A: Copy>(
        &self,
        wanted: Algorithm,
        algorithms: &[(&str, A)],
        measure: impl Fn(A) -> Result<Answer>,
    ) -> Result<Answer> {
        let mut best = measure(algorithms[0].1)?;
        let is_peer = self.library.role == Role::Peer;
        if wanted == Algorithm::Best || wanted == Algorithm::PeerBest && is_peer {
            best.timing.algorithm = Some(algorithms[0].0.into());
            for &(name, algorithm) in &algorithms[1..] {
                match measure(algorithm) {
                    Ok(answer) if answer.timing.call >= best.timing.call => {}
                    Ok(answer) => {
                        best = answer;
                        best.timing.algorithm = Some(name.into());
                    }
                    Err(error) if is_peer => eprintln!("the peer refused {name}: {error:#}"),
                    Err(error) => return Err(error.context(name.to_owned())),
                }
            }
        }
        Ok(best)
    }
}
