// Each widget starts with an old value, and returns a function that gives its own value.
import { python } from "@codemirror/lang-python";
import { registerRichText } from "@lexical/rich-text";
import MuiSlider from "@mui/material/Slider";
import * as Radix from "@radix-ui/react-slider";
import { EditorView as CodeMirror6, basicSetup } from "codemirror";
import * as Draft from "draft-js";
import IMask from "imask";
import { OTPInput } from "input-otp";
import Inputmask from "inputmask";
import * as Lexical from "lexical";
import noUiSlider from "nouislider";
import { exampleSetup } from "prosemirror-example-setup";
import { schema } from "prosemirror-schema-basic";
import { EditorState } from "prosemirror-state";
import { EditorView as ProseMirror } from "prosemirror-view";
import Quill from "quill";
import AntSlider from "rc-slider";
import { useState } from "react";
import { createRoot } from "react-dom/client";
import * as Slate from "slate";
import * as SlateReact from "slate-react";

const OLD = "old = 1\nolder = 2";
const add = (parent, tag, more) => parent.appendChild(Object.assign(document.createElement(tag), more));
const script = (path) => new Promise((onload) => add(document.head, "script", { src: `/node_modules/${path}`, onload }));
const style = (path) => new Promise((onload) => add(document.head, "link", { rel: "stylesheet", href: `/node_modules/${path}`, onload }));

function controlled(box, first, draw) {
  let latest;
  const Widget = () => {
    const [value, set] = useState(first);
    latest = value;
    return draw(value, set);
  };
  createRoot(box).render(<Widget />);
  return () => latest;
}

async function monacoWith(box, options) {
  await script("monaco-editor/min/vs/loader.js");
  window.require.config({ paths: { vs: "/node_modules/monaco-editor/min/vs" } });
  await new Promise((done) => window.require(["vs/editor/editor.main"], done));
  const editor = monaco.editor.create(box, { value: OLD, language: "python", ...options });
  return () => editor.getValue();
}

// A slider's value is the one that it commits, as an application would store it.
function committed(box, draw) {
  let stored = 0;
  controlled(box, 0, (value, set) => draw(value, set, (last) => (stored = last)));
  return () => stored;
}

const WIDGETS = {
  monaco: (box) => monacoWith(box, {}),
  monaco_textarea: (box) => monacoWith(box, { editContext: false }),
  monaco_read_only: (box) => monacoWith(box, { readOnly: true }),
  async ace(box) {
    await script("ace-builds/src-min-noconflict/ace.js");
    const editor = ace.edit(box, { mode: "ace/mode/python", value: OLD });
    return () => editor.getValue();
  },
  async codemirror5(box) {
    await style("cm5/lib/codemirror.css");
    for (const path of ["lib/codemirror", "mode/python/python", "addon/edit/closebrackets"]) await script(`cm5/${path}.js`);
    const editor = CodeMirror(box, { value: OLD, mode: "python", autoCloseBrackets: true, lineNumbers: true });
    return () => editor.getValue();
  },
  codemirror6(box) {
    const height = CodeMirror6.theme({ "&": { height: "300px" } });
    const editor = new CodeMirror6({ doc: OLD, extensions: [basicSetup, python(), height], parent: box });
    return () => editor.state.doc.toString();
  },
  async tinymce(box) {
    await script("tinymce/tinymce.min.js");
    const [editor] = await tinymce.init({ target: add(box, "textarea", { value: "<p>Old</p><p>words</p>" }), menubar: false, toolbar: false });
    return () => editor.getContent({ format: "text" }).replaceAll("\xa0", " ");
  },
  async quill(box) {
    await style("quill/dist/quill.core.css");
    const editor = new Quill(box);
    editor.setText(OLD);
    return () => editor.getText().slice(0, -1);
  },
  async prosemirror(box) {
    await style("prosemirror-view/style/prosemirror.css");
    const doc = schema.node("doc", null, OLD.split("\n").map((line) => schema.node("paragraph", null, schema.text(line))));
    const editor = new ProseMirror(box, { state: EditorState.create({ doc, plugins: exampleSetup({ schema, menuBar: false }) }) });
    return () => editor.state.doc.textBetween(0, editor.state.doc.content.size, "\n");
  },
  lexical(box) {
    const editor = Lexical.createEditor();
    editor.setRootElement(add(box, "div", { contentEditable: true }));
    registerRichText(editor);
    editor.update(() => Lexical.$getRoot().append(Lexical.$createParagraphNode().append(Lexical.$createTextNode("Old words"))));
    return () => editor.read(() => Lexical.$getRoot().getChildren().map((block) => block.getTextContent()).join("\n"));
  },
  draft(box) {
    const first = Draft.EditorState.createWithContent(Draft.ContentState.createFromText(OLD));
    const state = controlled(box, first, (value, set) => <Draft.Editor editorState={value} onChange={set} />);
    return () => state().getCurrentContent().getPlainText();
  },
  slate(box) {
    const editor = SlateReact.withReact(Slate.createEditor());
    const first = OLD.split("\n").map((text) => ({ children: [{ text }] }));
    createRoot(box).render(<SlateReact.Slate editor={editor} initialValue={first}><SlateReact.Editable placeholder="Write here" /></SlateReact.Slate>);
    return () => editor.children.map(Slate.Node.string).join("\n");
  },
  async trix(box) {
    await style("trix/dist/trix.css");
    await script("trix/dist/trix.umd.min.js");
    box.innerHTML = "<input id=old type=hidden value='Old words'><trix-editor input=old></trix-editor>";
    return () => box.querySelector("trix-editor").editor.getDocument().toString().slice(0, -1).replaceAll("\xa0", " ");
  },
  react_textarea: (box) => controlled(box, OLD, (value, set) => <textarea value={value} onChange={(event) => set(event.target.value)} />),
  react_input: (box) => controlled(box, "old", (value, set) => <input value={value} onChange={(event) => set(event.target.value)} />),
  one_time_code: (box) => controlled(box, "11", (value, set) => (
    <OTPInput maxLength={6} value={value} onChange={set} render={({ slots }) => slots.map((slot, at) => <b key={at}>{slot.char ?? "_"}</b>)} />
  )),
  imask(box) {
    const mask = IMask(add(box, "input", { value: "1112223333" }), { mask: "(000) 000-0000", lazy: false });
    return () => mask.unmaskedValue;
  },
  inputmask(box) {
    const mask = Inputmask("(999) 999-9999").mask(add(box, "input", { value: "1112223333" }));
    return () => mask.unmaskedvalue();
  },
  async nouislider(box) {
    await style("nouislider/dist/nouislider.css");
    let stored = 0;
    noUiSlider.create(add(box, "div"), { start: 0, step: 1, range: { min: 0, max: 10000 } }).on("change", ([value]) => (stored = +value));
    return () => stored;
  },
  async ant_slider(box) {
    await style("rc-slider/assets/index.css");
    return committed(box, (value, set, commit) => <AntSlider max={10000} value={value} onChange={set} onChangeComplete={commit} />);
  },
  mui_slider: (box) => committed(box, (value, set, commit) => (
    <MuiSlider max={10000} value={value} onChange={(_, one) => set(one)} onChangeCommitted={(_, one) => commit(one)} />
  )),
  radix_slider: (box) => committed(box, (value, set, commit) => (
    <Radix.Root dir="rtl" max={10000} value={[value]} onValueChange={([one]) => set(one)} onValueCommit={([one]) => commit(one)} style={{ position: "relative", display: "flex", height: 20 }}>
      <Radix.Thumb style={{ display: "block", width: 20, height: 20, background: "gray" }} />
    </Radix.Root>
  )),
};

const box = add(document.body, "div", { style: "width: 600px; height: 300px; margin: 40px; overflow: visible" });
Promise.resolve(WIDGETS[location.search.slice(1)](box)).then((value) => {
  const onclick = () => fetch("/save", { method: "POST", body: JSON.stringify(value()) });
  document.body.prepend(Object.assign(document.createElement("button"), { textContent: "Save", onclick }));
});
