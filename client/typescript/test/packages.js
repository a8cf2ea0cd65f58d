// This package and its tools, for tests/browser, which has no node_modules of its own.
export { fromBinary } from "@bufbuild/protobuf";
export { Code, ConnectError, createClient } from "@connectrpc/connect";
export { createConnectTransport, createGrpcWebTransport } from "@connectrpc/connect-web";
export { build } from "esbuild";
export { chromium } from "playwright-core";
export * as sc from "splatcollide";
export { CollisionService } from "splatcollide/proto";
export * as binding from "splatcollide/three";
export * as THREE from "three";
export { GLTFLoader } from "three/addons/loaders/GLTFLoader.js";
