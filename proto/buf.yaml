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
  # Release 0.1.0 left these options unset. A test pins the names that the generators produce.
  except:
    - FILE_SAME_CSHARP_NAMESPACE
    - FILE_SAME_GO_PACKAGE
    - FILE_SAME_JAVA_PACKAGE
