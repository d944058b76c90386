// Keeps the view in the address, so that reloading keeps it, Back undoes a step, and a link shares it.

class Address {
  /** What made the newest entry of the history. */
  lastGesture = "";

  /** @param {() => Record<string, string>} save @param {(view: URLSearchParams) => void} restore */
  constructor(save, restore) {
    this.save = save;
    const follow = () => {
      this.lastGesture = "";
      restore(new URLSearchParams(location.hash.slice(1)));
    };
    addEventListener("hashchange", follow);
    follow();
  }

  /**
   * Makes the present view a step of the history.
   * @param {string} [gesture] Steps of one gesture, such as typing, count as one.
   */
  remember(gesture = "") {
    const hash = new URLSearchParams(Object.entries(this.save()).filter(([, value]) => value)).toString();
    if (hash === location.hash.slice(1)) return;
    history[gesture && gesture === this.lastGesture ? "replaceState" : "pushState"](null, "", `#${hash}`);
    this.lastGesture = gesture;
  }
}
