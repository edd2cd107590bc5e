/** Makes the editor of a `%%acp` cell one for prose: Markdown, wrapped. */

import { Compartment, type Extension, Prec } from "@codemirror/state";
import { Decoration, EditorView, ViewPlugin } from "@codemirror/view";
import {
  EditorExtensionRegistry,
  type IEditorExtensionFactory,
  type IEditorLanguageRegistry,
} from "@jupyterlab/codemirror";

import { PROMPT_LINE } from "./actions";

const HEAD_CHARS = 200;

export function promptEditor(languages: IEditorLanguageRegistry): IEditorExtensionFactory {
  const compartment = new Compartment();
  const magicLine = Decoration.line({ class: "acp-lab-magic" });
  let prose: Promise<Extension> | undefined;

  async function load(): Promise<Extension> {
    const markdown = await languages.getLanguage("text/x-markdown");
    return [
      // An editor's language is the first that it finds.
      Prec.highest(markdown?.support ?? []),
      EditorView.lineWrapping,
      EditorView.decorations.compute(["doc"], ({ doc }) => {
        const start = Math.max(doc.sliceString(0, HEAD_CHARS).indexOf("%"), 0);
        return Decoration.set(magicLine.range(doc.lineAt(start).from));
      }),
    ];
  }

  const watcher = ViewPlugin.define((view) => {
    let isPrompt = false;
    const check = () => {
      if (isPrompt === PROMPT_LINE.test(view.state.doc.sliceString(0, HEAD_CHARS))) return;
      isPrompt = !isPrompt;
      void (prose ??= load()).then((extension) => {
        view.dispatch({ effects: compartment.reconfigure(isPrompt ? extension : []) });
      });
    };
    check();
    return {
      update({ docChanged }) {
        if (docChanged) check();
      },
    };
  });

  return {
    name: "acp-notebook:prompt",
    factory: ({ model: { sharedModel } }) =>
      "cell_type" in sharedModel && sharedModel.cell_type === "code"
        ? EditorExtensionRegistry.createImmutableExtension([compartment.of([]), watcher])
        : null,
  };
}
