//! How long a session was at work, whatever the order of its records' times.

use derot_text::time::{MINUTE, Millis};
use serde::{Deserialize, Serialize};

/// A longer gap between records is a break, not work.
const IDLE: Millis = 5 * MINUTE;
/// How many stretches of work a record with an earlier time can still join.
const OPEN: usize = 16;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Activity {
    /// The start and end of each stretch without a break. The one that grew last comes last.
    stretches: Vec<(Millis, Millis)>,
    /// The length of all stretches, including those that are no longer listed.
    total: Millis,
}

impl Activity {
    pub fn total(&self) -> Millis {
        self.total
    }

    pub(super) fn add(&mut self, time: Millis) {
        let (mut start, mut end) = (time, time);
        self.stretches.retain(|&(from, to)| {
            let is_near = (from.saturating_sub(IDLE)..=to.saturating_add(IDLE)).contains(&time);
            if is_near {
                (start, end) = (start.min(from), end.max(to));
                self.total -= to - from;
            }
            !is_near
        });
        self.total += end - start;
        if self.stretches.len() == OPEN {
            self.stretches.remove(0);
        }
        self.stretches.push((start, end));
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn active(minutes: impl IntoIterator<Item = Millis>) -> Millis {
        let mut activity = Activity::default();
        minutes.into_iter().for_each(|minute| activity.add(minute * MINUTE));
        activity.total() / MINUTE
    }

    #[test]
    fn later_times_at_the_start_of_a_log_do_not_hide_the_work_after_them() {
        assert_eq!(active([2_000, 2_001].into_iter().chain(0..=840)), 841);
    }

    #[test]
    fn stretches_that_are_no_longer_listed_still_count() {
        assert_eq!(active((0..100).flat_map(|hour| [hour * 60, hour * 60 + 2])), 200);
    }

    proptest! {
        #[test]
        fn any_order_gives_the_sum_of_the_short_gaps(minutes in prop::collection::vec(0..90i64, 0..60)) {
            let mut sorted = minutes.clone();
            sorted.sort();
            let gaps = sorted.windows(2).map(|pair| pair[1] - pair[0]);
            prop_assert_eq!(active(minutes), gaps.filter(|gap| *gap <= 5).sum::<i64>());
        }
    }
}
