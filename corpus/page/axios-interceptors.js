// A view adds an interceptor to the shared axios client each time that it is shown, and so keeps its rows.
// After: https://github.com/axios/axios/issues/4345
// Holder: handlers | interceptors
// Batch: 2

import axios from "axios";
import { fixed, main, onClose, onOpen } from "../hosts/page.js";

const body = JSON.stringify(Array.from({ length: 40 }, (_, id) => ({ id, customer: `Customer ${id}`, total: id * 7 })));
const api = axios.create({
  adapter: async (/** @type {object} */ config) => ({ status: 200, headers: {}, data: body, config }),
});

class Orders {
  /** @type {{ customer: string }[]} */
  rows = [];
  status = 0;

  async show() {
    const note = (/** @type {{ status: number }} */ response) => ((this.status = response.status), response); // <- leak
    api.interceptors.response.use(note); // <- leak
    this.rows = (await api.get("/orders")).data; // <- leak
    main.textContent = `${this.rows.length} orders`;
  }

  hide() {
    // `eject` would leave a null behind in the list.
    if (fixed) api.interceptors.response.clear();
    main.replaceChildren();
  }
}

/** @type {Orders | undefined} */
let view;
onOpen(() => (view = new Orders()).show()); // <- leak
onClose(() => view?.hide());
