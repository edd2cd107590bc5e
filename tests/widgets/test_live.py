import asyncio

from render.scenes import Scene

from acp_notebook.widgets.live import LiveView


class Watched(Scene):
    def __init__(self):
        super().__init__()
        self.actions, self.frames = [], asyncio.Queue()
        self.view = LiveView(self.painter, agent="Agent", loop=asyncio.get_running_loop(), act=self.actions.append)
        self.view.comm.send = lambda data, buffers: self.frames.put_nowait(data["content"])
        self.transcript.listen(self.view.on_event)

    async def receive(self, **message):
        wrapped = {"content": {"data": {"method": "custom", "content": message}}, "buffers": []}
        await asyncio.to_thread(self.view.comm.handle_msg, wrapped)


def test_frames_start_at_hello_coalesce_and_stop_at_finish():
    async def main():
        scene = Watched().say("One")
        await scene.receive(type="stop")
        assert scene.frames.empty()
        await scene.receive(type="hello")
        first = await scene.frames.get()
        assert (first["number"], first["snapshot"], first["phase"]) == (1, True, "working")
        scene.say(" two").say(" three")
        second = await scene.frames.get()
        assert (second["number"], len(second["patches"])) == (2, 1)
        assert second["patches"][0][3].startswith(" two three</p>")
        scene.say(" four").view.finish()
        await scene.receive(type="snapshot")
        await scene.receive(type="bye")
        assert scene.frames.empty()
        assert scene.actions == [{"type": "stop"}, {"type": "hello"}, {"type": "bye"}]

    asyncio.run(main())


def test_a_hello_that_comes_after_the_turn_prints_nothing(simulated):
    pending = simulated.send("%%acp\nHello", stdin=True)
    pending.wait()
    pending.view().send({"type": "hello"})
    simulated.request("comm_msg", {"comm_id": "another", "data": {}})

    def warnings():
        return "".join(message["content"]["text"] for message in simulated.messages if message["msg_type"] == "stream")

    assert simulated.until(warnings).strip() == "No such comm: another"


def test_the_phase_follows_approvals_and_the_session():
    async def main():
        scene = Watched()
        await scene.receive(type="hello")
        await scene.frames.get()
        call = scene.ask(scene.tool())
        assert (await scene.frames.get())["phase"] == "asking"
        scene.ask(call, decider="cancelled")
        assert (await scene.frames.get())["phase"] == "working"
        scene.transcript.set_status("stopping")
        assert (await scene.frames.get())["phase"] == "stopping"

    asyncio.run(main())
