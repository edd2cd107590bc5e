import type { JupyterFrontEndPlugin } from "@jupyterlab/application";
import { ICommandPalette, IToolbarWidgetRegistry } from "@jupyterlab/apputils";
import { IEditorExtensionRegistry, IEditorLanguageRegistry } from "@jupyterlab/codemirror";
import { INotebookTracker, type NotebookPanel } from "@jupyterlab/notebook";
import { ISettingRegistry } from "@jupyterlab/settingregistry";

import { addButtons } from "./buttons";
import { addCommands } from "./commands";
import { promptEditor } from "./highlight";
import { SessionItem } from "./toolbar";
import { Workbench } from "./workbench";

const notebooks: JupyterFrontEndPlugin<void> = {
  id: "acp-notebook:plugin",
  description: "Lets the agent in a notebook's kernel see and edit the notebook.",
  autoStart: true,
  requires: [INotebookTracker, IToolbarWidgetRegistry, ISettingRegistry],
  optional: [ICommandPalette],
  activate(
    app,
    tracker: INotebookTracker,
    toolbars: IToolbarWidgetRegistry,
    registry: ISettingRegistry,
    palette: ICommandPalette | null,
  ) {
    const workbench = new Workbench(app);
    const adopt = (panel: NotebookPanel) => addButtons(workbench.pageOf(panel), panel);
    tracker.forEach(adopt);
    tracker.widgetAdded.connect((_, panel) => adopt(panel));
    toolbars.addFactory<NotebookPanel>("Notebook", "acp-session", (panel) => {
      return new SessionItem(workbench.pageOf(panel), panel);
    });
    addCommands(workbench, tracker, palette);
    void registry.load(notebooks.id).then((settings) => {
      workbench.configure(settings.composite);
      settings.changed.connect(() => workbench.configure(settings.composite));
    });
  },
};

const editor: JupyterFrontEndPlugin<void> = {
  id: "acp-notebook:editor",
  description: "Highlights the body of a %%acp cell as Markdown, and wraps it.",
  autoStart: true,
  requires: [IEditorExtensionRegistry, IEditorLanguageRegistry],
  activate(_, extensions: IEditorExtensionRegistry, languages: IEditorLanguageRegistry) {
    extensions.addExtension(promptEditor(languages));
  },
};

export default [notebooks, editor];
