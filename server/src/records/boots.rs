//! Matches a report with the fetches that came before it.

use super::node::profile_warning;
use super::{Arrival, Fetch, Installation, Ledger};

impl Ledger<'_> {
    /// Before `installation` takes the report.
    pub(super) fn answer_fetches(&mut self, installation: &mut Installation, arrival: &Arrival) {
        let (name, now) = (arrival.name(), self.now);
        let is_first = installation.awaits_first_report();
        let boots = installation.boots_since_last_report(arrival, now);
        // It may have fetched over IPv4, and report over IPv6.
        let has_fetch = |address: &&String| {
            self.addresses.get(*address).is_some_and(|address| address.fetch.is_some())
        };
        let own = arrival.other_addresses.iter().find(has_fetch);
        let address = Some(&arrival.address).filter(has_fetch).or(own).unwrap_or(&arrival.address);
        let of_address = self.change_address(address, |address| address.answer(name, boots, now));
        let of_name = self.node(name).fetch.take();
        let is_shared = of_name.is_none()
            && self.addresses.get(address).is_some_and(|address| address.is_shared());
        // A later fetch of user-data alone is a person's, and tells nothing of the node.
        let fetch = of_name.or(of_address).filter(|fetch| is_first || fetch.is_boot);
        if let Some(Fetch { at, is_boot: true, .. }) = fetch.as_ref().filter(|_| is_first) {
            installation.began_at = now.min(*at);
        }
        if boots == 0 && fetch.is_none() {
            return;
        }

        let last_asked = fetch.and_then(|fetch| fetch.unknown_profile);
        let mut take = |profile: Option<&str>| {
            self.change_address(address, |address| address.take_unknown_profile(profile))
        };
        let warning = match (arrival.profile(), last_asked) {
            (Some(own), last_asked) => {
                let was_unknown = take(Some(own)).is_some()
                    || last_asked.as_deref() == Some(own)
                    || (is_first && arrival.unknown_profile.is_some());
                was_unknown.then(|| profile_warning(own))
            }
            // An older agent does not name its profile, so one of those that report has to answer for it.
            (None, _) if is_shared => take(None).map(|profile| {
                format!("{}, unless that was a neighbour at its address", profile_warning(&profile))
            }),
            (None, Some(profile)) => {
                take(Some(&profile));
                Some(profile_warning(&profile))
            }
            (None, None) => None,
        };
        if warning.is_some() {
            installation.profile_warning = warning;
        }
    }
}
