//! Work on several threads, with results in the order of the work.

use std::collections::VecDeque;
use std::sync::{Mutex, mpsc};

/// How many tasks each thread may be ahead of the results that were taken.
const TASKS_AHEAD: usize = 8;

/// Runs `work` on each of `tasks`, on one thread for each of `workers`, and gives the results to `take` in order.
///
/// The tasks are made and the results taken on this thread, while the others work.
pub(crate) fn in_order<W: Send, T: Send, R: Send, E>(
    workers: &mut [W],
    mut tasks: impl Iterator<Item = T>,
    work: impl Fn(&mut W, T) -> R + Sync,
    mut take: impl FnMut(R) -> Result<(), E>,
) -> Result<(), E> {
    let (sender, queue) = mpsc::channel::<(T, mpsc::SyncSender<R>)>();
    let queue = Mutex::new(queue);
    let most_waiting = TASKS_AHEAD * workers.len();
    let next_task = || queue.lock().ok()?.recv().ok();
    std::thread::scope(|scope| {
        for worker in workers {
            scope.spawn(|| {
                while let Some((task, reply)) = next_task() {
                    // No one waits for it if `take` has failed.
                    _ = reply.send(work(worker, task));
                }
            });
        }
        // Moved into the scope, so that leaving it closes the queue and the workers end.
        let sender = sender;
        let mut waiting = VecDeque::new();
        loop {
            for task in tasks.by_ref().take(most_waiting - waiting.len()) {
                let (reply, result) = mpsc::sync_channel(1);
                _ = sender.send((task, reply));
                waiting.push_back(result);
            }
            // If a worker has panicked, the scope passes that on.
            let Some(Ok(result)) = waiting.pop_front().map(|result| result.recv()) else {
                return Ok(());
            };
            take(result)?;
        }
    })
}
