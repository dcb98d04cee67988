// CodeMirror, loaded when an exercise first receives focus. Tab keeps its default behaviour.
import { defaultKeymap, history, historyKeymap, isolateHistory } from "@codemirror/commands";
import { pythonLanguage } from "@codemirror/lang-python";
import { bracketMatching, indentOnInput, indentUnit, syntaxHighlighting } from "@codemirror/language";
import { EditorView, keymap, lineNumbers } from "@codemirror/view";
import { classHighlighter } from "@lezer/highlight";

// Replace `textarea` with an editor, and return an object with the same `value` property.
document.currentScript.createEditor = (textarea, { onInput, onRun }) => {
  let isProgrammaticChange = false;
  const runCode = () => (onRun(), true);
  const view = new EditorView({
    doc: textarea.value,
    selection: { anchor: textarea.selectionStart, head: textarea.selectionEnd },
    extensions: [
      pythonLanguage,
      syntaxHighlighting(classHighlighter),
      indentUnit.of("    "),
      indentOnInput(),
      bracketMatching(),
      lineNumbers(),
      EditorView.lineWrapping,
      history(),
      keymap.of([{ key: "Mod-Enter", run: runCode }, { key: "Shift-Enter", run: runCode }, ...defaultKeymap, ...historyKeymap]),
      EditorView.contentAttributes.of({ "aria-label": textarea.ariaLabel, tabindex: "0" }),
      EditorView.updateListener.of((update) => update.docChanged && !isProgrammaticChange && onInput()),
    ],
  });
  const hasFocus = document.activeElement === textarea;
  textarea.after(view.dom);
  if (hasFocus) view.focus();
  textarea.remove();
  return {
    get value() {
      return view.state.doc.toString();
    },
    set value(text) {
      isProgrammaticChange = true;
      view.dispatch({ changes: { from: 0, to: view.state.doc.length, insert: text }, annotations: isolateHistory.of("full") });
      isProgrammaticChange = false;
    },
  };
};
