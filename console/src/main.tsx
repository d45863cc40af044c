// The entry point of the console: a read-only single-page application, which the api worker serves.
import { render } from "preact";
import { App } from "./app/app";
import "./styles/index.css";

render(<App />, document.body);
