// What is being looked at. All of it is in the address, so that links and Back work.

export const ROWS = 100;

export function currentView() {
  return Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
}

/** The address of this view with some changes. An empty value takes a part away. */
export function link(changes) {
  const parts = Object.entries({ ...currentView(), ...changes }).filter(([, value]) => value);
  return `#${new URLSearchParams(parts)}`;
}

export function nodeLink(name) {
  return link({ node: name, installation: "", log: "" });
}

export function pageNumber(view) {
  return Math.min(Math.max(parseInt(view.page, 10) || 1, 1), 1e6);
}

/** What the server is asked, for the list that this view shows. */
export function listQuery(view) {
  const { verdict, cause, revision, filter } = view;
  return { limit: ROWS, offset: (pageNumber(view) - 1) * ROWS, order: "urgency", verdict, cause, revision, q: filter };
}

/** Zero if the view names none. */
export function installationId(view) {
  return /^\d{1,15}$/.test(view.installation) ? Number(view.installation) : 0;
}
