// The theme searches in a Worker, which browsers refuse to start from a file on disk.
// There, this stand-in runs the worker's script in a hidden frame.
if (location.protocol === "file:") {
  window.Worker = class extends EventTarget {
    #loaded;

    constructor(url) {
      super();
      const frame = document.createElement("iframe");
      frame.style.display = "none";
      document.body.append(frame);
      const scope = frame.contentWindow;
      scope.postMessage = data => this.dispatchEvent(new MessageEvent("message", { data }));

      const script = scope.document.createElement("script");
      script.src = new URL(url, location.href);
      this.#loaded = new Promise(resolve => script.addEventListener("load", () => resolve(scope)));
      scope.document.head.append(script);
    }

    async postMessage(data) {
      const scope = await this.#loaded;
      scope.dispatchEvent(new MessageEvent("message", { data }));
    }
  };
}

// Rewrites a query in the theme's search syntax, so that names from the API and the commands work.
function adaptedQuery(query) {
  return (
    query
      // The syntax rejects two dashes. An option is also a setting: --num-envs is num_envs.
      .replace(/--([\w-]*)/g, (_, name) => `${name} ${name.replaceAll("-", "_")}`)
      // In View.hand, the class counts only in titles, or its tag would put it above its member.
      .replace(/(\w+)\.(?=[a-z])/gi, "title:$1 ")
      // Words match as prefixes, so an exact name needs a boost: View comes before Views.
      .replace(/\b[A-Z]\w*$/, "$& tags:$&^10")
  );
}

window.Worker = class extends Worker {
  postMessage({ type, data }) {
    super.postMessage({ type, data: typeof data === "string" ? adaptedQuery(data) : data });
  }
};
