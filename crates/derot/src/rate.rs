//! Events per tool call, with a 95% interval that allows for their coming in bunches within a session.

const Z: f64 = 1.96;

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Rate {
    pub events: u64,
    pub calls: u64,
    pub sessions: usize,
    pub value: f64,
    pub low: f64,
    pub high: f64,
}

impl Rate {
    /// From each session's events and calls; `None` with no call. The interval is Wilson's, on the
    /// number of independent calls that would vary as much as these sessions do.
    pub fn of(sessions: impl Iterator<Item = (u64, u64)>) -> Option<Self> {
        let sessions: Vec<_> = sessions.filter(|(_, calls)| *calls > 0).collect();
        let (events, calls) = sessions.iter().fold((0, 0), |sum, it| (sum.0 + it.0, sum.1 + it.1));
        let (n, k) = (Some(calls as f64).filter(|n| *n > 0.0)?, sessions.len() as f64);
        let p = (events as f64 / n).min(1.0);
        let spread: f64 = sessions
            .iter()
            .map(|(events, calls)| (*events as f64 - p * *calls as f64).powi(2))
            .sum();
        let variance = spread / (n * n) * k / (k - 1.0).max(1.0);
        let n = if variance > 0.0 { (p * (1.0 - p) / variance).clamp(1.0, n) } else { n };
        let (middle, scale) = (p + Z * Z / (2.0 * n), 1.0 + Z * Z / n);
        let half = Z * (p * (1.0 - p) / n + Z * Z / (4.0 * n * n)).sqrt();
        let (low, high) = (((middle - half) / scale).max(0.0), ((middle + half) / scale).min(1.0));
        Some(Self { events, calls, sessions: sessions.len(), value: p, low, high })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_interval_is_wilsons_and_widens_when_one_session_has_it_all() {
        let even = Rate::of([(1, 10); 10].into_iter()).unwrap();
        assert!((even.low - 0.0552).abs() < 1e-4 && (even.high - 0.1744).abs() < 1e-4, "{even:?}");
        let bunched = Rate::of([(0, 10); 9].into_iter().chain([(10, 10)])).unwrap();
        assert!(bunched.value == even.value && bunched.high > 0.4, "{bunched:?}");
        assert_eq!(Rate::of([(0, 0)].into_iter()), None);
    }
}
