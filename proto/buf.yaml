version: v2
lint:
  use:
    - STANDARD
    - COMMENT_FIELD
    - COMMENT_MESSAGE
    - COMMENT_RPC
    - COMMENT_ENUM
breaking:
  use:
    - FILE
