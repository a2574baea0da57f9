//! Runs the reader on several threads.
//!
//! Each thread reads a chunk, scans it and leaves it in a queue. Whoever finds the next chunk in
//! order there, and the decoder free, decodes. No thread has a fixed role, so the cores stay busy
//! whether the time goes to inflating, to scanning or to decoding.

use std::collections::BTreeMap;
use std::sync::atomic::AtomicU64;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread;

use super::chunks::{Chunk, Chunker};
use super::decoder::Decoder;
use super::scan::Shape;
use super::{Detail, Error, Events, Input, Sink, Symbols};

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
#[derive(Clone)]
pub(crate) struct Request {
    pub events: Events,
    pub detail: Detail,
    pub inline_frames: bool,
    pub allow_truncated: bool,
    pub pipeline: Pipeline,
    pub progress: Option<Arc<AtomicU64>>,
}

/// A tiny profile is done before a thread would have started.
const CHUNKS_ALONE: usize = 2;
const CHUNKS_PER_THREAD: usize = 4;
const MOST_THREADS: usize = 64;

pub(crate) fn read(inputs: Vec<Input>, request: &Request, sink: &mut dyn Sink) -> Result<Symbols, Error> {
    let threads = request.pipeline.threads.clamp(1, MOST_THREADS);
    let shared = Shared {
        chunker: Mutex::new((Chunker::new(inputs, request.pipeline.chunk_size, request.progress.clone()), 0)),
        decoder: Mutex::new(Decoder::new(request.clone(), sink)),
        queue: Mutex::new(Queue {
            free: (0..threads * CHUNKS_PER_THREAD).map(|_| Box::default()).collect(),
            ..Queue::default()
        }),
        freed: Condvar::new(),
    };
    if (0..CHUNKS_ALONE).all(|_| shared.step()) {
        thread::scope(|scope| {
            for _ in 1..threads {
                // Without the thread, the others do its work.
                _ = thread::Builder::new().spawn_scoped(scope, || while shared.step() {});
            }
            while shared.step() {}
        });
    }
    match lock(&shared.queue).error.take() {
        Some(error) => Err(error),
        None => lock(&shared.decoder).finish(),
    }
}

struct Shared<'a> {
    /// With the number of the next chunk.
    chunker: Mutex<(Chunker, u64)>,
    decoder: Mutex<Decoder<'a>>,
    queue: Mutex<Queue>,
    freed: Condvar,
}

#[derive(Default)]
struct Queue {
    /// All chunks come from here, which bounds memory.
    #[allow(clippy::vec_box)]
    free: Vec<Box<Chunk>>,
    scanned: BTreeMap<u64, Box<Chunk>>,
    /// The next chunk to decode. It stays the same while that chunk is being decoded.
    next: u64,
    shape: Shape,
    waiting: usize,
    error: Option<Error>,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Shared<'_> {
    /// Reads and scans one chunk, and decodes what is due. False when there is no more to read.
    fn step(&self) -> bool {
        let Some((mut chunk, shape)) = self.take_free() else { return false };
        let number = {
            let (chunker, count) = &mut *lock(&self.chunker);
            *count += 1;
            chunker.fill(&mut chunk).then_some(*count - 1)
        };
        let Some(number) = number else {
            self.release(&mut lock(&self.queue), chunk);
            return false;
        };
        chunk.scan(shape);
        let mut queue = lock(&self.queue);
        queue.scanned.insert(number, chunk);
        while let Some(mut chunk) = {
            let next = queue.next;
            queue.scanned.remove(&next)
        } {
            drop(queue);
            let decoded = lock(&self.decoder).chunk(&mut chunk);
            queue = lock(&self.queue);
            match decoded {
                Ok(shape) => (queue.shape, queue.next) = (shape, queue.next + 1),
                Err(error) => queue.error = Some(error),
            }
            self.release(&mut queue, chunk);
        }
        true
    }

    fn take_free(&self) -> Option<(Box<Chunk>, Shape)> {
        let mut queue = lock(&self.queue);
        while queue.error.is_none() {
            if let Some(chunk) = queue.free.pop() {
                return Some((chunk, queue.shape));
            }
            queue.waiting += 1;
            queue = self.freed.wait(queue).unwrap_or_else(PoisonError::into_inner);
            queue.waiting -= 1;
        }
        None
    }

    fn release(&self, queue: &mut Queue, chunk: Box<Chunk>) {
        queue.free.push(chunk);
        // Waking is a system call even when nobody waits.
        if queue.waiting > 0 {
            self.freed.notify_all();
        }
    }
}
