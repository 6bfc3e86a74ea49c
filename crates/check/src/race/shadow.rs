//! The shadow of one allocation or of one block's shared memory: pages, made when they are first touched.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use machine::Allocation;
use parking_lot::Mutex;
use spin::mutex::{SpinMutex, SpinMutexGuard};

use super::lifetime::Lifetime;
use super::page::{PAGE, Page};

/// The bytes whose pages are made together.
const CHUNK: usize = 64 * PAGE;

/// How often a worker looks at a page that another holds, before it lets other threads run between looks.
const SPINS: usize = 64;

/// A page is held only briefly. Letting go of a spin lock is a plain store, which does not wait for those before it.
pub type Locked<'s> = SpinMutexGuard<'s, Page>;

#[inline(always)]
fn lock(page: &SpinMutex<Page>) -> Locked<'_> {
    page.try_lock().unwrap_or_else(|| wait_for(page))
}

#[cold]
fn wait_for(page: &SpinMutex<Page>) -> Locked<'_> {
    let look = |looks| {
        if looks < SPINS {
            std::hint::spin_loop()
        } else {
            std::thread::yield_now()
        }
        if page.is_locked() { None } else { page.try_lock() }
    };
    (0..).find_map(look).expect("it looks until it has the page")
}

pub struct Shadow {
    size: usize,
    chunks: Box<[Chunk]>,
    pub lifetime: Lifetime,
}

#[derive(Default)]
struct Chunk {
    pages: OnceLock<Box<[SpinMutex<Page>]>>,
    /// Until there are pages, what each would hold. So a copy or set of a huge buffer takes next to no memory.
    template: Mutex<Option<Box<Page>>>,
}

impl Shadow {
    pub fn new(size: u64) -> Arc<Shadow> {
        let size = size as usize;
        let chunks = (0..size.div_ceil(CHUNK)).map(|_| Chunk::default()).collect();
        Arc::new(Shadow { size, chunks, lifetime: Lifetime::default() })
    }

    pub fn of(allocation: &Allocation) -> &Arc<Shadow> {
        let storage = allocation.storage();
        storage.notes.get_or_init(|| Shadow::new(storage.size))
    }

    /// The page that holds the byte at `offset`.
    #[inline]
    pub fn page(&self, offset: usize) -> Locked<'_> {
        let index = offset / CHUNK;
        let pages = self.chunks[index].pages.get().map(Box::as_ref).unwrap_or_else(|| self.make_pages(index));
        lock(&pages[offset % CHUNK / PAGE])
    }

    #[cold]
    fn make_pages(&self, index: usize) -> &[SpinMutex<Page>] {
        let chunk = &self.chunks[index];
        let mut template = chunk.template.lock();
        chunk.pages.get_or_init(|| {
            let template = template.take();
            let page = |start: usize| {
                SpinMutex::new(
                    template.as_deref().cloned().unwrap_or_else(|| Page::new(PAGE.min(self.size - start))),
                )
            };
            (index * CHUNK..self.size.min((index + 1) * CHUNK)).step_by(PAGE).map(page).collect()
        })
    }

    /// Gives `visit` each page of `bytes` with its offset and its part of them, and how many more pages it stands for.
    pub fn each_page(
        &self,
        bytes: Range<usize>,
        mut visit: impl FnMut(&mut Page, usize, Range<usize>, usize),
    ) {
        let mut start = bytes.start;
        while start < bytes.end {
            if start.is_multiple_of(CHUNK) && bytes.end - start >= CHUNK {
                let chunk = &self.chunks[start / CHUNK];
                let mut template = chunk.template.lock();
                if chunk.pages.get().is_none() {
                    visit(
                        template.get_or_insert_with(|| Box::new(Page::new(PAGE))),
                        start,
                        0..PAGE,
                        CHUNK / PAGE - 1,
                    );
                    start += CHUNK;
                    continue;
                }
            }
            let base = start / PAGE * PAGE;
            let end = bytes.end.min(base + PAGE);
            visit(&mut self.page(start), base, start - base..end - base, 0);
            start = end;
        }
    }

    pub fn each_touched_page(&self, mut visit: impl FnMut(&mut Page)) {
        for chunk in &self.chunks {
            chunk.template.lock().iter_mut().for_each(|template| visit(template));
            chunk.pages.get().into_iter().flatten().for_each(|page| visit(&mut lock(page)));
        }
    }
}
