//! Runs the reader on several threads.
//!
//! Any thread reads a chunk, scans it and leaves it in a queue. The calling thread decodes the
//! chunks in order, which keeps the decoder's tables in one core's cache, and joins in the reading
//! when none is due. So the cores stay busy whether the time goes to inflating, scanning or decoding.

use std::collections::BTreeMap;
use std::sync::atomic::AtomicU64;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread;

use super::chunks::{Chunk, Chunker};
use super::decoder::Decoder;
use super::footprint::Footprint;
use super::input::RawBytes;
use super::scan::LineShape;
use super::{Error, Events, InlineLookup, Input, Sink};
use crate::model::{Detail, Interner};

/// How the work of reading is shared out. The result never depends on it.
#[derive(Clone, Copy, Debug)]
pub struct Pipeline {
    /// The most threads to use.
    pub threads: usize,
    /// The bytes that a thread takes at a time.
    pub chunk_size: usize,
}

impl Default for Pipeline {
    fn default() -> Self {
        // Beyond a few threads the decoder is the limit. A chunk and its items fit a core's cache.
        let threads = thread::available_parallelism().map_or(1, |cores| cores.get().min(4));
        Self { threads, chunk_size: 128 << 10 }
    }
}

/// What to read of the inputs.
#[derive(Clone, Default)]
pub(crate) struct Request {
    pub events: Events,
    pub detail: Detail,
    pub inline_frames: bool,
    /// Finds the inlined functions of the inputs that have no notes of their own.
    pub lookup: Option<Arc<dyn InlineLookup>>,
    pub collects_footprint: bool,
    pub allow_truncated: bool,
    pub pipeline: Pipeline,
    pub progress: Option<Arc<AtomicU64>>,
}

/// A tiny profile is done before a thread would have started.
const CHUNKS_ALONE: u64 = 2;
/// Enough that a scanning thread runs ahead while the decoder is busy with a slow chunk.
const CHUNKS_PER_THREAD: usize = 4;
/// The one decoder keeps far fewer busy, so more would only take memory.
const MOST_THREADS: usize = 64;

pub(crate) fn read(inputs: Vec<Input>, request: &Request, sink: impl Sink) -> Result<(Interner, Footprint), Error> {
    let inputs = inputs.into_iter().map(|input| input.into_bytes(request.progress.clone())).collect();
    let threads = request.pipeline.threads.clamp(1, MOST_THREADS);
    let shared = Shared {
        chunker: Mutex::new((Chunker::new(inputs, request.pipeline.chunk_size), 0)),
        queue: Mutex::new(Queue {
            free: (0..threads * CHUNKS_PER_THREAD).map(|_| Box::default()).collect(),
            ..Queue::default()
        }),
        changed: Condvar::new(),
    };
    let mut decoder = Decoder::new(request.clone(), sink);
    thread::scope(|scope| {
        let _stop = StopOnDrop(&shared);
        let (mut number, mut spent) = (0, None);
        while let Some(mut chunk) = shared.scanned_chunk(number, spent.take()) {
            let shape = decoder.chunk(&mut chunk)?;
            (number, spent) = (number + 1, Some((chunk, shape)));
            if number == CHUNKS_ALONE {
                for _ in 1..threads {
                    // Without the thread, the others do its work.
                    _ = thread::Builder::new().spawn_scoped(scope, || shared.help());
                }
            }
        }
        decoder.finish()?;
        Ok(decoder.into_tables())
    })
}

struct Shared {
    /// With the number of the next chunk.
    chunker: Mutex<(Chunker<RawBytes>, u64)>,
    queue: Mutex<Queue>,
    changed: Condvar,
}

#[derive(Default)]
struct Queue {
    /// All chunks come from here, which bounds memory.
    #[allow(clippy::vec_box)]
    free: Vec<Box<Chunk>>,
    scanned: BTreeMap<u64, Box<Chunk>>,
    /// The number of chunks, once there are no more to read.
    end: Option<u64>,
    shape: LineShape,
    waiting: usize,
}

/// Sends the helpers home however the decoding ends.
struct StopOnDrop<'a>(&'a Shared);

impl Drop for StopOnDrop<'_> {
    fn drop(&mut self) {
        lock(&self.0.queue).end = Some(0);
        self.0.changed.notify_all();
    }
}

type Guard<'a> = MutexGuard<'a, Queue>;

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Shared {
    /// Takes back the last chunk, with the shape that it left, and works until the next is scanned.
    fn scanned_chunk(&self, number: u64, spent: Option<(Box<Chunk>, LineShape)>) -> Option<Box<Chunk>> {
        let mut queue = lock(&self.queue);
        if let Some((chunk, shape)) = spent {
            queue.shape = shape;
            queue.free.push(chunk);
            // While decoding is the limit, a helper is woken for several chunks at a time.
            if queue.free.len() >= queue.scanned.len() {
                self.wake(&queue);
            }
        }
        while queue.end != Some(number) {
            match queue.scanned.remove(&number) {
                Some(chunk) => return Some(chunk),
                None => queue = self.work_or_wait(queue),
            }
        }
        None
    }

    fn help(&self) {
        let mut queue = lock(&self.queue);
        while queue.end.is_none() {
            queue = self.work_or_wait(queue);
        }
    }

    /// Reads and scans one chunk if there is room and input, and else waits for a change.
    fn work_or_wait<'a>(&'a self, mut queue: Guard<'a>) -> Guard<'a> {
        let Some(mut chunk) = queue.free.pop().filter(|_| queue.end.is_none()) else {
            queue.waiting += 1;
            queue = self.changed.wait(queue).unwrap_or_else(PoisonError::into_inner);
            queue.waiting -= 1;
            return queue;
        };
        let shape = queue.shape;
        drop(queue);
        let (number, filled) = {
            let (chunker, count) = &mut *lock(&self.chunker);
            let (number, filled) = (*count, chunker.fill(&mut chunk));
            *count += u64::from(filled);
            (number, filled)
        };
        chunk.scan(shape);
        let mut queue = lock(&self.queue);
        match filled {
            true => _ = queue.scanned.insert(number, chunk),
            false => queue.end = Some(number),
        }
        self.wake(&queue);
        queue
    }

    fn wake(&self, queue: &Queue) {
        // Waking is a system call even when nobody waits.
        if queue.waiting > 0 {
            self.changed.notify_all();
        }
    }
}
