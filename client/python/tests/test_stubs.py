"""The package keeps up with the proto."""

import importlib
import inspect
import re
import subprocess
from pathlib import Path

from google.protobuf import descriptor_pb2

import splatcollide as sc
from splatcollide import _channel
from splatcollide.v1 import bodies_pb2, queries_pb2, service_pb2, sessions_pb2

PACKAGE = Path(sc.__file__).parent
METHODS = service_pb2.DESCRIPTOR.services_by_name["CollisionService"].methods


def test_committed_stubs_match_the_proto(tmp_path):
    subprocess.run([PACKAGE.parents[1] / "generate_stubs.sh", tmp_path], check=True)

    def stubs(folder):
        return {path.name: path.read_text() for path in folder.glob("*_pb2*")}

    fresh = stubs(tmp_path / "splatcollide/v1")
    assert "service_pb2.py" in fresh
    assert stubs(PACKAGE / "v1") == fresh, "run client/python/generate_stubs.sh"


def test_every_rpc_has_a_call():
    source = "".join(path.read_text() for path in PACKAGE.glob("*.py"))
    missing = [m.name for m in METHODS if not re.search(rf"\b{m.name}Response\b", source)]
    assert missing == ["Exchange"]  # Its calls are faster as unary ones in Python.


def test_rpcs_stream_as_the_proto_says():
    channel = _channel.BlockingChannel("unix:unused", None)
    file = descriptor_pb2.FileDescriptorProto.FromString(service_pb2.DESCRIPTOR.serialized_pb)
    for method, declared in zip(METHODS, file.service[0].method):
        module = method.output_type.file.name.replace("/", ".").replace(".proto", "_pb2")
        reply_type = getattr(importlib.import_module(module), method.output_type.name)
        streams = (declared.client_streaming, declared.server_streaming)
        assert channel.method(reply_type)[1:] == streams, method.name
    channel.close()


def test_enums_and_settings_match_the_proto():
    assert {f"STATE_{s.name}": s for s in sc.State} == dict(queries_pb2.State.items()[1:])
    kinds = {f"EVENT_KIND_{kind.name}": kind for kind in sc.EventKind}
    assert kinds == dict(bodies_pb2.EventKind.items()[1:])
    sources = {f"CONTACT_SOURCE_{source.name}": source for source in sc.ContactSource}
    assert sources == dict(bodies_pb2.ContactSource.items()[1:])
    settings = set(sessions_pb2.Settings.DESCRIPTOR.fields_by_name)
    assert set(sc.SettingOptions.__annotations__) == set(sc.Settings.__annotations__) == settings


def test_every_body_property_has_a_keyword():
    choices = {"kind": "static", "response": "stop"}
    choices |= {"restitution_rule": "product", "friction_rule": "minimum"}
    vectors = {"velocity": (1, 2, 3), "angular_velocity": (1, 2, 3), "rotation": (0, 0, 0, 1)}
    others = {"center_of_mass": (1, 2, 3), "name": "crate", "user_data": b"1"}
    options = dict.fromkeys(sc.BodyOptions.__annotations__, 1) | choices | vectors | others
    written = sc.AddBodies(sc.Sphere(1), **options).message.add.properties
    assert {field.name for field, _ in written.ListFields()} == set(
        written.DESCRIPTOR.fields_by_name
    )


def test_every_joint_property_has_a_keyword():
    options = dict.fromkeys(sc.JointOptions.__annotations__, 1) | {"limits": (0, 1)}
    written = sc.UpdateJoints(1, **options).message.update_joints.properties
    assert len(written.ListFields()) == len(written.DESCRIPTOR.fields)


def test_every_body_property_is_read_back_under_its_keyword():
    in_the_states = {"rotation", "velocity", "angular_velocity"}
    assert set(sc.BodyOptions.__annotations__) - set(vars(sc.Properties)) == in_the_states


def test_the_asyncio_client_has_the_same_methods():
    def methods(cls):
        public = (item for item in vars(cls).items() if not item[0].startswith("_"))
        return {name: inspect.signature(method).parameters for name, method in public}

    assert methods(sc.aio.Session) == methods(sc.Session)
    assert methods(sc.aio.Client) == methods(sc.Client)
