// A widget's own messages wait behind a running cell, so ours go by the control channel if they can.
function sender(model) {
  return (event) => {
    const kernel = model.widget_manager?.kernel, view = model.get("name");
    if (!view || !kernel?.sendControlMessage) return model.send(event);
    const header = {
      msg_id: `${view}-${Math.random()}`, msg_type: "harness_live_view", version: "5.3",
      session: kernel.clientId, username: kernel.username, date: new Date().toISOString(),
    };
    kernel.sendControlMessage({ channel: "control", header, parent_header: {}, metadata: {}, content: { view, event }, buffers: [] });
  };
}
