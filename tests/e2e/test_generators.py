"""Stock generators take the proto files, and keep the names that programs are written against."""

import subprocess

from harness import ROOT

PROTOS = sorted((ROOT / "proto/splatcollide/v1").glob("*.proto"))


def generate(language, folder):
    command = ["protoc", "-I", ROOT / "proto", f"--{language}_out={folder}", *PROTOS]
    subprocess.run(command, check=True)
    return {str(f.relative_to(folder)): f.read_text() for f in folder.rglob("*") if f.is_file()}


def test_go(tmp_path):
    files = generate("go", tmp_path)
    assert set(files) == {f"splatcollide/v1/{proto.stem}.pb.go" for proto in PROTOS}
    assert all("\npackage splatcollidev1\n" in text for text in files.values())


def test_java(tmp_path):
    files = generate("java", tmp_path)
    assert set(files) == {f"splatcollide/v1/{proto.stem.title()}.java" for proto in PROTOS}


def test_csharp(tmp_path):
    files = generate("csharp", tmp_path)
    assert len(files) == len(PROTOS)
    assert all("\nnamespace Splatcollide.V1 {" in text for text in files.values())
