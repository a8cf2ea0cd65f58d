import { Code, ConnectError } from "@connectrpc/connect";

export { Code };

/** A failed call. Each status code that the server uses has a subclass. */
export class SplatcollideError extends Error {
  override readonly name: string = "SplatcollideError";
  readonly code: Code = Code.Unknown;
}

function errorClass(code: Code): typeof SplatcollideError {
  return class extends SplatcollideError {
    override readonly name = Code[code];
    override readonly code = code;
  };
}

/** The caller's signal aborted the call. */
export class Cancelled extends errorClass(Code.Canceled) {}
/** The message names the field, and the row, that was wrong. */
export class InvalidArgument extends errorClass(Code.InvalidArgument) {}
/** The call outlasted its timeout, and may or may not have been applied. */
export class DeadlineExceeded extends errorClass(Code.DeadlineExceeded) {}
/** No such session, body or shape. */
export class NotFound extends errorClass(Code.NotFound) {}
/** A session of that name exists. */
export class AlreadyExists extends errorClass(Code.AlreadyExists) {}
/** The token does not allow this. */
export class PermissionDenied extends errorClass(Code.PermissionDenied) {}
/** The call is past one of the server's limits. */
export class ResourceExhausted extends errorClass(Code.ResourceExhausted) {}
/** The session's state does not allow this now. */
export class FailedPrecondition extends errorClass(Code.FailedPrecondition) {}
/** The session was replaced since it was opened, so state may be lost. Open it again to go on. */
export class Aborted extends errorClass(Code.Aborted) {}
/** A value is outside what the server supports. */
export class OutOfRange extends errorClass(Code.OutOfRange) {}
/** The server does not have this call. */
export class Unimplemented extends errorClass(Code.Unimplemented) {}
/** The server, or something between it and the client, is at fault. */
export class Internal extends errorClass(Code.Internal) {}
/** The server cannot be reached, or is shutting down. */
export class Unavailable extends errorClass(Code.Unavailable) {}
/** A snapshot or a saved session is damaged. */
export class DataLoss extends errorClass(Code.DataLoss) {}
/** The token is missing or wrong. */
export class Unauthenticated extends errorClass(Code.Unauthenticated) {}

const ERROR_CLASSES: Record<Code, typeof SplatcollideError> = {
  [Code.Canceled]: Cancelled,
  [Code.Unknown]: SplatcollideError,
  [Code.InvalidArgument]: InvalidArgument,
  [Code.DeadlineExceeded]: DeadlineExceeded,
  [Code.NotFound]: NotFound,
  [Code.AlreadyExists]: AlreadyExists,
  [Code.PermissionDenied]: PermissionDenied,
  [Code.ResourceExhausted]: ResourceExhausted,
  [Code.FailedPrecondition]: FailedPrecondition,
  [Code.Aborted]: Aborted,
  [Code.OutOfRange]: OutOfRange,
  [Code.Unimplemented]: Unimplemented,
  [Code.Internal]: Internal,
  [Code.Unavailable]: Unavailable,
  [Code.DataLoss]: DataLoss,
  [Code.Unauthenticated]: Unauthenticated,
};

/** Turns whatever a call to the server at `url` threw into one of the classes above. */
export function toSplatcollideError(reason: unknown, url: string): SplatcollideError {
  if (reason instanceof SplatcollideError) return reason;
  const error = ConnectError.from(reason);
  // fetch reports every network failure, and a refused origin, as a bare TypeError.
  if (error.code === Code.Unknown && error.cause instanceof TypeError) {
    return new Unavailable(
      `cannot reach ${url} (${error.rawMessage}). It must be the server's HTTP port, and a page ` +
        "from another origin must be named in --allowed_origins",
      { cause: error.cause },
    );
  }
  return new ERROR_CLASSES[error.code](error.rawMessage, { cause: error });
}

/** Looks up an option that is given by name. */
export function choose<Value>(field: string, name: string, table: Record<string, Value>): Value {
  if (Object.hasOwn(table, name)) return table[name];
  const names = Object.keys(table).join(", ");
  throw new InvalidArgument(`${field} is "${name}"; expected one of ${names}`);
}
