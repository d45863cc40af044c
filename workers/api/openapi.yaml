openapi: 3.1.0
info:
  title: Footfall
  version: v1
  description: >-
    The HTTP API of one Project. The x-permission of an operation is the RBAC verb and the subresource of
    projects.footfall.dev that the caller needs. For a JSON Lines body, the schema describes one line.
security:
  - kubernetes: []

paths:
  /v1/openapi.yaml:
    get:
      operationId: describeAPI
      summary: Get this OpenAPI document
      x-permission: get projects/counts
      responses:
        "200":
          description: The OpenAPI document.
          content:
            application/yaml: {schema: {type: string}}
        default: {$ref: "#/components/responses/Failure"}

  /v1/project:
    get:
      operationId: describeProject
      summary: Get the Project's time zone and the event properties that its tags and segments read
      x-permission: get projects/counts
      responses:
        "200":
          description: The Project.
          content:
            application/json: {schema: {$ref: "#/components/schemas/Project"}}
        default: {$ref: "#/components/responses/Failure"}

  /v1/caller:
    get:
      operationId: describeCaller
      summary: Get the caller's user name and permissions
      x-permission: get projects/counts
      responses:
        "200":
          description: The caller.
          content:
            application/json: {schema: {$ref: "#/components/schemas/Caller"}}
        default: {$ref: "#/components/responses/Failure"}

  /v1/activity:
    get:
      operationId: activity
      summary: Count people, events and page views over a look-back period
      x-permission: get projects/counts
      parameters:
        - $ref: "#/components/parameters/Last"
      responses:
        "200":
          description: The counts, with one point per day if last is in days, otherwise one per five-minute window.
          content:
            application/json: {schema: {$ref: "#/components/schemas/Activity"}}
        default: {$ref: "#/components/responses/Failure"}

  /v1/refusals:
    get:
      operationId: refusals
      summary: Count refused events by source and reason
      x-permission: get projects/counts
      parameters:
        - $ref: "#/components/parameters/Last"
      responses:
        "200":
          description: The counts, in descending order.
          content:
            application/json: {schema: {$ref: "#/components/schemas/Refusals"}}
        default: {$ref: "#/components/responses/Failure"}

  /v1/names:
    get:
      operationId: names
      summary: List the names of recent events, properties and traits
      x-permission: get projects/counts
      parameters:
        - {name: event, in: query, description: Limits the property names to those of this event., schema: {type: string}}
      responses:
        "200":
          description: Up to 500 names of each kind, most frequent first.
          content:
            application/json: {schema: {$ref: "#/components/schemas/Names"}}
        default: {$ref: "#/components/responses/Failure"}

  /v1/rules:
    get:
      operationId: listRules
      summary: List the CEPRules with their match counts
      x-permission: get projects/counts
      responses:
        "200":
          description: The rules, sorted by name.
          content:
            application/json: {schema: {$ref: "#/components/schemas/Rules"}}
        default: {$ref: "#/components/responses/Failure"}

  /v1/destinations:
    get:
      operationId: listDestinations
      summary: List the Destinations with their message counts by state
      x-permission: get projects/counts
      responses:
        "200":
          description: The destinations, sorted by name.
          content:
            application/json: {schema: {$ref: "#/components/schemas/Destinations"}}
        default: {$ref: "#/components/responses/Failure"}

  /v1/segments/{name}/members:
    get:
      operationId: members
      summary: Stream a segment's members
      description: If an error occurs after the first byte, the server aborts the connection, so a truncated list is detectable.
      x-permission: get projects/people
      parameters:
        - $ref: "#/components/parameters/Name"
        - $ref: "#/components/parameters/ListFormat"
        - $ref: "#/components/parameters/ListTag"
        - $ref: "#/components/parameters/ListTrait"
        - $ref: "#/components/parameters/ListLimit"
      responses:
        "200": {$ref: "#/components/responses/People"}
        default: {$ref: "#/components/responses/Failure"}

  /v1/segments/{name}/members/{id}:
    get:
      operationId: membership
      summary: Check whether a person is a member of a segment
      x-permission: get projects/people
      parameters:
        - $ref: "#/components/parameters/Name"
        - $ref: "#/components/parameters/Person"
      responses:
        "200":
          description: The membership, from the segment's last successful build and any live changes since.
          content:
            application/json: {schema: {$ref: "#/components/schemas/Membership"}}
        default: {$ref: "#/components/responses/Failure"}

  /v1/profiles:
    post:
      operationId: profiles
      summary: Get the profiles of up to 1000 ids
      x-permission: get projects/people
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                ids: {type: array, maxItems: 1000, items: {$ref: "#/components/schemas/ID"}}
      responses:
        "200":
          description: The profiles.
          content:
            application/json: {schema: {$ref: "#/components/schemas/Profiles"}}
        default: {$ref: "#/components/responses/Failure"}

  /v1/profiles/{id}:
    get:
      operationId: profile
      summary: Get a person's ids, traits, tags and segments
      x-permission: get projects/people
      parameters:
        - $ref: "#/components/parameters/Person"
      responses:
        "200":
          description: The profile.
          content:
            application/json: {schema: {$ref: "#/components/schemas/Profile"}}
        default: {$ref: "#/components/responses/Failure"}

  /v1/profiles/{id}/events:
    get:
      operationId: timeline
      summary: List a person's events, newest first
      x-permission: get projects/people
      parameters:
        - $ref: "#/components/parameters/Person"
        - {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 1000, default: 50}}
        - {name: cursor, in: query, description: The value of next in the previous page., schema: {type: string}}
      responses:
        "200":
          description: One page of events.
          content:
            application/json: {schema: {$ref: "#/components/schemas/Timeline"}}
        default: {$ref: "#/components/responses/Failure"}

  /v1/preview:
    post:
      operationId: preview
      summary: Count the members that a segment expression would have
      description: Without the permission get projects/people, an expression that could identify one person returns 403.
      x-permission: get projects/counts
      requestBody:
        required: true
        content:
          application/json: {schema: {$ref: "#/components/schemas/PreviewRequest"}}
      responses:
        "200":
          description: The member count.
          content:
            application/json: {schema: {$ref: "#/components/schemas/Preview"}}
        default: {$ref: "#/components/responses/Failure"}

  /v1/query:
    post:
      operationId: query
      summary: Execute an Insight spec
      description: >-
        Without the permission get projects/people, an expression that could identify one person returns 403, unless the
        spec equals that of an applied Insight.
      x-permission: get projects/counts
      requestBody:
        required: true
        content:
          application/json: {schema: {$ref: "#/components/schemas/InsightSpec"}}
      responses:
        "200":
          description: The query result.
          content:
            application/json: {schema: {$ref: "#/components/schemas/Answer"}}
        default: {$ref: "#/components/responses/Failure"}

  /v1/query/people:
    post:
      operationId: queryPeople
      summary: Stream the people counted in one cell of a query result
      x-permission: get projects/people
      parameters:
        - $ref: "#/components/parameters/ListFormat"
        - $ref: "#/components/parameters/ListTag"
        - $ref: "#/components/parameters/ListTrait"
        - $ref: "#/components/parameters/ListLimit"
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [spec]
              properties:
                spec: {$ref: "#/components/schemas/InsightSpec"}
                cell: {$ref: "#/components/schemas/Cell"}
      responses:
        "200": {$ref: "#/components/responses/People"}
        default: {$ref: "#/components/responses/Failure"}

  /v1/insights:
    get:
      operationId: listInsights
      summary: List the applied Insights with the statistics from their status
      x-permission: get projects/counts
      responses:
        "200":
          description: The insights, sorted by name.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [insights]
                properties:
                  insights:
                    type: array
                    items:
                      type: object
                      description: The remaining properties are the statistics of the Insight's status.
                      required: [name, spec]
                      properties:
                        name: {type: string}
                        warnings: {type: array, items: {$ref: "#/components/schemas/Warning"}}
                        spec: {$ref: "#/components/schemas/InsightSpec"}
        default: {$ref: "#/components/responses/Failure"}

  /v1/backtests:
    post:
      operationId: backtest
      summary: Evaluate a rule against stored events without sending messages
      x-permission: get projects/people
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                name: {type: string, description: The name of an applied CEPRule.}
                manifest: {type: string, description: "A CEPRule manifest as YAML or JSON, instead of name."}
                last: {type: string, default: 30d}
                from: {type: string, description: "The first day of the range, instead of last."}
                to: {type: string, description: "The last day of the range, inclusive."}
                limit: {type: integer, maximum: 1000000, default: 0, description: The maximum number of people to list in top.}
      responses:
        "200":
          description: The matches and firings that the rule would have produced.
          content:
            application/json: {schema: {$ref: "#/components/schemas/Backtest"}}
        default: {$ref: "#/components/responses/Failure"}

  /v1/clicks:
    post:
      operationId: clicks
      summary: Count the recent clicks that an EventDefinition would match
      description: Element attributes can identify one person, so this operation requires get projects/people.
      x-permission: get projects/people
      requestBody:
        required: true
        content:
          application/json: {schema: {$ref: "#/components/schemas/Elements"}}
      responses:
        "200":
          description: The click counts of the last seven days, excluding bots.
          content:
            application/json: {schema: {$ref: "#/components/schemas/Clicks"}}
        default: {$ref: "#/components/responses/Failure"}

  /v1/tags:
    get:
      operationId: listTags
      summary: List the tags with their statistics
      x-permission: get projects/counts
      responses:
        "200":
          description: The tags, sorted by name.
          content:
            application/json: {schema: {$ref: "#/components/schemas/Tags"}}
        default: {$ref: "#/components/responses/Failure"}

  /v1/tags/{name}:
    get:
      operationId: describeTag
      summary: Get a tag with its value distribution
      x-permission: get projects/counts
      parameters:
        - $ref: "#/components/parameters/Name"
      responses:
        "200":
          description: The tag.
          content:
            application/json: {schema: {$ref: "#/components/schemas/Tag"}}
        default: {$ref: "#/components/responses/Failure"}

  /v1/segments:
    get:
      operationId: listSegments
      summary: List the segments with their statistics
      x-permission: get projects/counts
      responses:
        "200":
          description: The segments, sorted by name.
          content:
            application/json: {schema: {$ref: "#/components/schemas/Segments"}}
        default: {$ref: "#/components/responses/Failure"}

  /v1/segments/{name}/portrait:
    get:
      operationId: portrait
      summary: Compare the tag distributions of a segment's members with those of all people
      x-permission: get projects/counts
      parameters:
        - $ref: "#/components/parameters/Name"
        - {name: tag, in: query, description: The tags to include. The default is all built tags., schema: {type: array, items: {type: string}}}
      responses:
        "200":
          description: The portrait.
          content:
            application/json: {schema: {$ref: "#/components/schemas/Portrait"}}
        default: {$ref: "#/components/responses/Failure"}

  /v1/segments/{name}/overlap/{other}:
    get:
      operationId: overlap
      summary: Count the intersection and the union of two segments
      x-permission: get projects/counts
      parameters:
        - $ref: "#/components/parameters/Name"
        - {name: other, in: path, required: true, schema: {type: string}}
      responses:
        "200":
          description: The overlap.
          content:
            application/json: {schema: {$ref: "#/components/schemas/Overlap"}}
        default: {$ref: "#/components/responses/Failure"}

  /v1/segments/{name}/history:
    get:
      operationId: history
      summary: Get a segment's size on each day that it was built
      x-permission: get projects/counts
      parameters:
        - $ref: "#/components/parameters/Name"
      responses:
        "200":
          description: The daily sizes, oldest first.
          content:
            application/json: {schema: {$ref: "#/components/schemas/History"}}
        default: {$ref: "#/components/responses/Failure"}

  /v1/segments/{name}/sends:
    post:
      operationId: send
      summary: Queue a message to a Destination for each member, or only count the members
      description: >-
        Each member receives at most one message per day and key, so the request is idempotent. If the segment has more
        than atMost members, the response is 409 with the code too_many_members, and nothing is queued.
      x-permission: create projects/sends
      parameters:
        - $ref: "#/components/parameters/Name"
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [destination]
              properties:
                destination: {type: string}
                key: {type: string, description: An idempotency key that distinguishes sends on the same day.}
                atMost: {type: integer, description: "The maximum member count. If it is omitted, the members are counted and nothing is sent."}
                includeHoldout: {type: boolean, description: Also sends to the members whom the segment's triggers hold out.}
      responses:
        "200":
          description: The number of members and the number of queued messages.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [members, queued]
                properties:
                  members: {type: integer}
                  queued: {type: integer}
                  heldOut: {type: integer, description: The number of members who are left out as the holdout. It is omitted if 0.}
        default: {$ref: "#/components/responses/Failure"}

  /v1/datasets:
    get:
      operationId: listDatasets
      summary: List the datasets with their statistics and analysis
      x-permission: get projects/counts
      responses:
        "200":
          description: The datasets, sorted by name.
          content:
            application/json: {schema: {$ref: "#/components/schemas/Datasets"}}
        default: {$ref: "#/components/responses/Failure"}

  /v1/datasets/{name}:
    get:
      operationId: describeDataset
      summary: Get a dataset's statistics and analysis
      x-permission: get projects/counts
      parameters:
        - $ref: "#/components/parameters/Name"
      responses:
        "200":
          description: The statistics of the last successful build. They are omitted until the first build.
          content:
            application/json: {schema: {$ref: "#/components/schemas/Dataset"}}
        default: {$ref: "#/components/responses/Failure"}

  /v1/datasets/{name}/rows:
    get:
      operationId: datasetRows
      summary: Stream a dataset's rows, sorted by date and person
      description: If an error occurs after the first byte, the server aborts the connection, so a truncated file is detectable.
      x-permission: get projects/people
      parameters:
        - $ref: "#/components/parameters/Name"
        - {name: format, in: query, schema: {enum: [csv, parquet], default: csv}}
      responses:
        "200":
          description: The rows of the last successful build.
          headers:
            Footfall-Rows: {description: The total number of rows., schema: {type: integer}}
          content:
            text/csv: {schema: {type: string, pattern: "^date,user_id,bucket_id"}}
            application/vnd.apache.parquet: {schema: {type: string}}
        default: {$ref: "#/components/responses/Failure"}

  /v1/splits:
    post:
      operationId: split
      summary: Split two ids of one person into separate people
      x-permission: create projects/events
      requestBody:
        required: true
        content:
          application/json: {schema: {$ref: "#/components/schemas/Split"}}
      responses:
        "200":
          description: The two ids, and the person that each belongs to after the split.
          content:
            application/json: {schema: {$ref: "#/components/schemas/Split"}}
        default: {$ref: "#/components/responses/Failure"}

  /v1/destinations/{name}/deliveries:
    get:
      operationId: listDeliveries
      summary: List a Destination's messages, most recently queued first
      x-permission: get projects/people
      parameters:
        - $ref: "#/components/parameters/Name"
        - {name: state, in: query, schema: {$ref: "#/components/schemas/DeliveryState"}}
        - $ref: "#/components/parameters/Cause"
        - $ref: "#/components/parameters/MessageIDs"
        - {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 10000, default: 50}}
      responses:
        "200":
          description: The messages.
          content:
            application/json: {schema: {$ref: "#/components/schemas/Deliveries"}}
        default: {$ref: "#/components/responses/Failure"}

  /v1/destinations/{name}/retry:
    post:
      operationId: retryDeliveries
      summary: Schedule messages for immediate delivery and reset their age
      x-permission: create projects/sends
      parameters:
        - $ref: "#/components/parameters/Name"
        - {name: state, in: query, required: true, schema: {enum: [dead, pending, capped]}}
        - $ref: "#/components/parameters/Cause"
        - $ref: "#/components/parameters/MessageIDs"
      responses:
        "200":
          description: The number of affected messages.
          content:
            application/json: {schema: {$ref: "#/components/schemas/Changed"}}
        default: {$ref: "#/components/responses/Failure"}

  /v1/destinations/{name}/drop:
    post:
      operationId: dropDeliveries
      summary: Drop messages permanently
      x-permission: create projects/sends
      parameters:
        - $ref: "#/components/parameters/Name"
        - {name: state, in: query, required: true, schema: {enum: [dead, pending, capped]}}
        - $ref: "#/components/parameters/Cause"
        - $ref: "#/components/parameters/MessageIDs"
      responses:
        "200":
          description: The number of affected messages.
          content:
            application/json: {schema: {$ref: "#/components/schemas/Changed"}}
        default: {$ref: "#/components/responses/Failure"}

  /v1/destinations/{name}/release:
    post:
      operationId: releaseDeliveries
      summary: Resume a halted Destination and send all its pending messages
      description: If the Destination is not halted, the response is 409 with the code not_halted.
      x-permission: create projects/sends
      parameters:
        - $ref: "#/components/parameters/Name"
      responses:
        "200":
          description: The number of affected messages.
          content:
            application/json: {schema: {$ref: "#/components/schemas/Changed"}}
        default: {$ref: "#/components/responses/Failure"}

  /v1/tail:
    get:
      operationId: tail
      summary: Stream events and refusals as they are stored
      x-permission: get projects/people
      parameters:
        - {name: source, in: query, schema: {type: string}}
        - {name: event, in: query, schema: {type: string}}
        - {name: refused, in: query, description: Stream only refused events., schema: {type: boolean}}
        - {name: since, in: query, description: "How long before the current time to start, at most 24h.", schema: {type: string}}
        - {name: after, in: query, description: The value of after in the last line of an ended stream. Resumes that stream., schema: {type: string}}
      responses:
        "200":
          description: One line per event or refusal, plus gap, notice and end lines.
          content:
            application/x-ndjson: {schema: {$ref: "#/components/schemas/TailLine"}}
        default: {$ref: "#/components/responses/Failure"}

  /v1/tags/{name}/upload:
    put:
      operationId: upload
      summary: Atomically replace the list of an upload tag
      x-permission: create projects/events
      parameters:
        - $ref: "#/components/parameters/Name"
      requestBody:
        required: true
        content:
          application/x-ndjson: {schema: {$ref: "#/components/schemas/UploadRow"}}
      responses:
        "200":
          description: The list is stored. The operator starts a build within ten seconds.
          content:
            application/json: {schema: {$ref: "#/components/schemas/Uploaded"}}
        default: {$ref: "#/components/responses/Failure"}

  /v1/imports/{id}:
    post:
      operationId: importRows
      summary: Submit up to 16 MiB of an import's rows
      x-permission: create projects/events
      parameters:
        - $ref: "#/components/parameters/Import"
        - {name: dryRun, in: query, description: "If true, the rows are only counted.", schema: {type: boolean}}
      requestBody:
        required: true
        content:
          application/x-ndjson: {schema: {$ref: "#/components/schemas/ImportRow"}}
      responses:
        "200":
          description: Kafka has acknowledged the rows.
          content:
            application/json: {schema: {$ref: "#/components/schemas/ImportAccepted"}}
        default: {$ref: "#/components/responses/Failure"}
    get:
      operationId: importStored
      summary: Wait until an import's rows are stored
      x-permission: create projects/events
      parameters:
        - $ref: "#/components/parameters/Import"
      responses:
        "200":
          description: The number of stored rows, which excludes duplicates.
          content:
            application/json: {schema: {$ref: "#/components/schemas/ImportStored"}}
        default: {$ref: "#/components/responses/Failure"}

  /v1/imports:
    get:
      operationId: listImports
      summary: List the imports that have stored events, most recent first
      x-permission: create projects/events
      responses:
        "200":
          description: The imports. Ids with the same prefix before the first dot are one import.
          content:
            application/json: {schema: {$ref: "#/components/schemas/Imports"}}
        default: {$ref: "#/components/responses/Failure"}

  /v1/imports/{id}/undo:
    post:
      operationId: undoImport
      summary: Start deleting the events of an import, identified by its id before the first dot
      x-permission: create projects/removals
      parameters:
        - $ref: "#/components/parameters/Import"
        - $ref: "#/components/parameters/DryRun"
      responses:
        "200":
          description: The undo is durably recorded, and is retried until it completes.
          content:
            application/json: {schema: {$ref: "#/components/schemas/Removed"}}
        default: {$ref: "#/components/responses/Failure"}

  /v1/erasures:
    post:
      operationId: erase
      summary: Start erasing the people who have the given ids
      x-permission: create projects/removals
      parameters:
        - $ref: "#/components/parameters/DryRun"
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [ids]
              properties:
                ids: {type: array, minItems: 1, maxItems: 100000, items: {$ref: "#/components/schemas/ID"}}
      responses:
        "200":
          description: The erasure is durably recorded, and is retried until it completes.
          content:
            application/json: {schema: {$ref: "#/components/schemas/Removed"}}
        default: {$ref: "#/components/responses/Failure"}

  /v1/removals/{id}:
    get:
      operationId: describeRemoval
      summary: Get the status of an erasure or an import undo
      x-permission: create projects/removals
      parameters:
        - {name: id, in: path, required: true, description: The value of removal in the response that started the erasure or undo., schema: {type: string}}
      responses:
        "200":
          description: The status.
          content:
            application/json: {schema: {$ref: "#/components/schemas/Removal"}}
        default: {$ref: "#/components/responses/Failure"}

  /v1/exports/{id}:
    get:
      operationId: exportPerson
      summary: Export all stored data of one person
      x-permission: get projects/exports
      parameters:
        - $ref: "#/components/parameters/Person"
      responses:
        "200":
          description: The profile, and the person's rows from each table.
          content:
            application/json: {schema: {$ref: "#/components/schemas/PersonalData"}}
        default: {$ref: "#/components/responses/Failure"}

components:
  securitySchemes:
    kubernetes: {type: http, scheme: bearer, description: A bearer token that the Kubernetes API server accepts.}

  parameters:
    ListFormat: {name: format, in: query, schema: {enum: [jsonl, csv], default: jsonl}}
    ListTag: {name: tag, in: query, description: A tag to add as a column., schema: {type: array, items: {type: string}}}
    ListTrait: {name: trait, in: query, description: A trait to add as a column., schema: {type: array, items: {type: string}}}
    ListLimit: {name: limit, in: query, description: The maximum number of people to return., schema: {type: integer, minimum: 1}}
    Name: {name: name, in: path, required: true, description: The object's name., schema: {type: string}}
    Person:
      name: id
      in: path
      required: true
      description: Any typed id of the person. An unknown id returns 404 with the code unknown_id.
      schema: {$ref: "#/components/schemas/ID"}
    Last: {name: last, in: query, description: "The look-back period, either a duration of at most 24h or a number of days up to 366d.", schema: {type: string, default: 1h}}
    Cause: {name: cause, in: query, description: The name of a rule or a segment., schema: {type: string, minLength: 1}}
    MessageIDs: {name: id, in: query, description: A message's id., schema: {type: array, items: {type: string}}}
    DryRun: {name: dryRun, in: query, description: Count the affected people and events without deleting them., schema: {type: boolean, default: false}}
    Import: {name: id, in: path, required: true, description: "The import id, which the caller chooses.", schema: {type: string, maxLength: 64}}

  responses:
    People:
      description: One line per person.
      headers:
        Footfall-Members: {description: "The total number of people, regardless of limit.", schema: {type: integer}}
      content:
        application/x-ndjson: {schema: {$ref: "#/components/schemas/Member"}}
        text/csv: {schema: {type: string, pattern: "^person,userId,anonymousId"}}
    Failure:
      description: An error. A request that returned 503 can be retried.
      content:
        application/json:
          schema:
            type: object
            additionalProperties: false
            required: [code, message]
            properties:
              code: {type: string}
              message: {type: string}

  schemas:
    ID:
      description: A typed id, in the form TYPE:VALUE.
      type: string
      examples: ["user:42", "anonymous:9f3c"]

    Project:
      type: object
      additionalProperties: false
      required: [timeZone, properties]
      properties:
        timeZone: {type: string}
        properties: {type: array, items: {type: string}}

    Caller:
      type: object
      additionalProperties: false
      required: [name, permissions, namespace, timeZone]
      properties:
        name: {type: string}
        permissions: {type: array, items: {type: string}}
        namespace: {type: string}
        timeZone: {type: string}

    Activity:
      type: object
      additionalProperties: false
      required: [total, before, points, events, pages, sources, rounded]
      properties:
        total: {$ref: "#/components/schemas/Traffic"}
        before: {$ref: "#/components/schemas/Traffic"}
        points: {type: array, items: {$ref: "#/components/schemas/Traffic"}}
        events: {type: array, items: {$ref: "#/components/schemas/Traffic"}}
        pages: {type: array, items: {$ref: "#/components/schemas/Traffic"}}
        sources: {type: array, items: {$ref: "#/components/schemas/Traffic"}}
        rounded: {$ref: "#/components/schemas/Rounded"}

    Traffic:
      type: object
      additionalProperties: false
      required: [people, events, pageViews]
      properties:
        name: {type: string, description: "The name of the event, page or source."}
        start: {type: string, format: date-time, description: The start of the point's day or window.}
        partial: {type: boolean, description: True if the point's day or window has not ended.}
        people: {type: integer}
        events: {type: integer}
        pageViews: {type: integer}

    Refusals:
      type: object
      additionalProperties: false
      required: [refusals, rounded]
      properties:
        refusals: {type: array, items: {$ref: "#/components/schemas/RefusalCount"}}
        rounded: {$ref: "#/components/schemas/Rounded"}

    RefusalCount:
      type: object
      additionalProperties: false
      required: [source, reason, events]
      properties:
        source: {type: string}
        reason: {type: string}
        events: {type: integer}

    Names:
      type: object
      additionalProperties: false
      required: [events, properties, traits]
      properties:
        events: {type: array, items: {type: string}}
        properties: {type: array, items: {type: string}}
        traits: {type: array, items: {type: string}}

    Rules:
      type: object
      additionalProperties: false
      required: [rules, rounded]
      properties:
        rules: {type: array, items: {$ref: "#/components/schemas/Rule"}}
        rounded: {$ref: "#/components/schemas/Rounded"}

    Rule:
      type: object
      additionalProperties: false
      required: [name, spec, running, matches, fired]
      properties:
        name: {type: string}
        spec: {type: object, description: The CEPRule's spec.}
        running: {type: boolean}
        matches: {type: integer}
        fired: {type: integer}
        lastMatchAt: {type: string, format: date-time}
        warnings: {type: array, items: {$ref: "#/components/schemas/Warning"}}

    Destinations:
      type: object
      additionalProperties: false
      required: [destinations, rounded]
      properties:
        destinations: {type: array, items: {$ref: "#/components/schemas/Destination"}}
        rounded: {$ref: "#/components/schemas/Rounded"}

    Destination:
      type: object
      additionalProperties: false
      required: [name, kind, mode, messages]
      properties:
        name: {type: string}
        kind: {enum: [webhook, kafka, email]}
        mode: {enum: [suspended, halted, held, dry_run, sending]}
        messages: {type: object, propertyNames: {$ref: "#/components/schemas/DeliveryState"}, additionalProperties: {type: integer}}
        lastError: {type: string}

    Backtest:
      type: object
      additionalProperties: false
      required: [from, to, matches, fired, excluded, capped, cut, people, top, days]
      properties:
        from: {type: string, format: date-time}
        to: {type: string, format: date-time}
        matches: {type: integer, description: "The sum of fired, excluded and capped."}
        fired: {type: integer}
        excluded: {type: integer, description: Matches of people outside the rule's current audience.}
        capped: {type: integer}
        cut: {type: integer, description: Partial matches that were dropped at a limit.}
        people: {type: integer, description: The number of people for whom the rule fired.}
        top:
          type: array
          items:
            type: object
            additionalProperties: false
            required: [person, fired, lastAt]
            properties:
              person: {$ref: "#/components/schemas/ID"}
              fired: {type: integer}
              lastAt: {type: string, format: date-time}
        days:
          type: array
          items:
            type: object
            additionalProperties: false
            required: [date, fired]
            properties:
              date: {type: string, format: date}
              fired: {type: integer}
        warnings: {$ref: "#/components/schemas/UnknownNames"}

    DeliveryState: {enum: [pending, delivered, dead, excluded, dry_run, dropped, capped]}

    Deliveries:
      type: object
      additionalProperties: false
      required: [deliveries]
      properties:
        deliveries:
          type: array
          items:
            description: A message's envelope and its delivery state.
            type: object
            additionalProperties: false
            required: [id, type, timestamp, cause, destination, person, payload, state, queuedAt, tries]
            properties:
              id: {type: string}
              type: {enum: [rule.matched, segment.entered, segment.exited, segment.sent]}
              timestamp: {type: string, format: date-time}
              cause: {type: string}
              destination: {type: string}
              person: {$ref: "#/components/schemas/ID"}
              userId: {type: string}
              anonymousId: {type: string}
              payload: {type: object}
              state: {$ref: "#/components/schemas/DeliveryState"}
              queuedAt: {type: string, format: date-time}
              tries: {type: integer}
              error: {type: string}

    Changed:
      type: object
      additionalProperties: false
      required: [messages]
      properties:
        messages: {type: integer}

    Elements:
      description: Exactly one of web and app, as in an EventDefinition.
      type: object
      additionalProperties: false
      properties:
        web:
          type: object
          additionalProperties: false
          properties:
            domain: {type: string}
            path: {type: string}
            query: {type: string}
            xpath: {type: string}
            value: {type: string}
            index: {type: integer}
            link: {type: string}
        app:
          type: object
          additionalProperties: false
          properties:
            appPage: {type: string}
            elemPath: {type: string}
            value: {type: string}
            index: {type: integer}

    Clicks:
      type: object
      additionalProperties: false
      required: [since, clicks, senders, places]
      properties:
        since: {type: string, format: date-time}
        clicks: {type: integer}
        senders: {type: integer, description: "The number of distinct senders. A sender is an event's user id, or else its anonymous id."}
        places:
          description: The 500 most clicked element positions, in descending order of clicks.
          type: array
          items:
            type: object
            additionalProperties: false
            required: [path, clicks]
            properties:
              path: {type: string, description: The xpath or the elemPath.}
              index: {type: integer}
              clicks: {type: integer}

    Member:
      type: object
      additionalProperties: false
      required: [person]
      properties:
        person: {$ref: "#/components/schemas/ID"}
        userId: {type: string}
        anonymousId: {type: string}
        tags: {$ref: "#/components/schemas/Values"}
        traits: {$ref: "#/components/schemas/Values"}

    Values:
      description: Tag or trait values by name. Missing values are omitted. A number can exceed the precision of a double.
      type: object
      additionalProperties: {type: [string, number, boolean, array, object]}

    Membership:
      type: object
      additionalProperties: false
      required: [person, segment, member]
      properties:
        person: {$ref: "#/components/schemas/ID"}
        segment: {type: string}
        member: {type: boolean}

    Profile:
      type: object
      additionalProperties: false
      required: [person, ids, traits, tags, tagNames, segments]
      properties:
        person: {$ref: "#/components/schemas/ID"}
        ids: {type: array, minItems: 1, items: {$ref: "#/components/schemas/ID"}}
        traits: {$ref: "#/components/schemas/Values"}
        tags: {$ref: "#/components/schemas/Values"}
        tagNames:
          description: For each tag with a path, the four-level name of its value, or of each item of its list.
          type: object
          additionalProperties: {type: array, items: {type: string}}
        segments: {type: array, items: {type: string}}

    Profiles:
      type: object
      additionalProperties: false
      required: [profiles]
      properties:
        profiles:
          description: One entry per requested id, in request order. The entry of an unknown id is null.
          type: array
          items: {oneOf: [{$ref: "#/components/schemas/Profile"}, {type: "null"}]}

    Timeline:
      type: object
      additionalProperties: false
      required: [person, events]
      properties:
        person: {$ref: "#/components/schemas/ID"}
        events: {type: array, items: {$ref: "#/components/schemas/Event"}}
        next: {type: string, description: "The cursor of the next page, if there is one."}

    Event:
      type: object
      additionalProperties: false
      required: [timestamp, receivedAt, messageId, source, sender, type]
      properties:
        timestamp: {type: string, format: date-time}
        receivedAt: {type: string, format: date-time}
        messageId: {type: string}
        source: {type: string}
        sender: {$ref: "#/components/schemas/ID"}
        type: {type: string}
        event: {type: string}
        sessionId: {type: string}
        page: {type: string}
        properties: {type: object}
        traits: {type: object}
        context: {type: object}

    Split:
      type: object
      additionalProperties: false
      required: [ids]
      properties:
        ids: {type: array, minItems: 2, maxItems: 2, items: {$ref: "#/components/schemas/ID"}}
        people: {type: array, minItems: 2, maxItems: 2, readOnly: true, items: {$ref: "#/components/schemas/ID"}}

    Rounded:
      description: True if the caller lacks get projects/people, so counts that are not in any status are rounded down to a multiple of 10. A count of 0 then means "under 10".
      type: boolean

    Percent:
      description: A percentage of exact counts, to one decimal place. Null if the total is 0, or if counts are rounded and this one is under 10, or the percentage would reveal one that is.
      type: [number, "null"]

    Partial:
      description: True if some of the interval is outside the range, or has not elapsed.
      type: boolean

    UnknownNames:
      type: array
      items: {type: string}
      description: A message for each event, property or trait that the result depends on, but that has never been seen.

    Warning:
      type: object
      additionalProperties: false
      required: [reason, message]
      properties:
        reason: {enum: [UnknownEvent, UnknownProperty, UnknownTrait, PeopleSetAside]}
        message: {type: string}

    PreviewRequest:
      type: object
      additionalProperties: false
      required: [match]
      properties:
        match: {type: string, maxLength: 8192}
        asOf: {type: string, format: date}

    Preview:
      type: object
      additionalProperties: false
      required: [members, everyone, storedUntil, rounded]
      properties:
        members: {type: integer}
        everyone: {type: integer}
        storedUntil: {type: string, format: date-time}
        warnings: {$ref: "#/components/schemas/UnknownNames"}
        rounded: {$ref: "#/components/schemas/Rounded"}

    InsightSpec:
      type: object
      description: The spec of an Insight, which `kubectl explain insight.spec` describes.

    Answer:
      type: object
      additionalProperties: false
      description: A query result. It has series for a trend, steps for a funnel, cohorts for retention, or paths.
      required: [headline, from, until, storedUntil, rounded]
      properties:
        headline: {type: string}
        from: {type: string, format: date-time}
        until: {type: string, format: date-time, description: The exclusive end of the range.}
        series:
          type: array
          items:
            $ref: "#/components/schemas/BreakdownGroup"
            unevaluatedProperties: false
            required: [total, points]
            properties:
              total: {type: [number, "null"]}
              points:
                type: array
                items:
                  type: object
                  additionalProperties: false
                  required: [time, value]
                  properties:
                    time: {type: string, description: "The start of the interval, as a date, or as a timestamp for hourly intervals."}
                    value: {type: [number, "null"], description: Null for the average of an interval with no events.}
                    partial: {$ref: "#/components/schemas/Partial"}
        steps: {$ref: "#/components/schemas/Steps"}
        groups:
          type: array
          items:
            $ref: "#/components/schemas/BreakdownGroup"
            unevaluatedProperties: false
            required: [steps]
            properties:
              steps: {$ref: "#/components/schemas/Steps"}
        cohorts:
          type: array
          items:
            type: object
            additionalProperties: false
            required: [start, people]
            properties:
              start: {type: string, format: date}
              people: {type: array, items: {type: integer}, description: "The cohort's size, followed by the number of people who returned in each later interval."}
              partial: {$ref: "#/components/schemas/Partial"}
        paths:
          type: array
          items:
            type: object
            additionalProperties: false
            required: [steps, people]
            properties:
              steps: {type: array, items: {type: string}}
              people: {type: integer}
        conversionStep: {type: integer, description: "The number, from 1, of the funnel step that the headline measures."}
        percentages:
          type: object
          additionalProperties: false
          description: The result's rates. Each property but retention has the shape of the result's property of the same name.
          properties:
            steps: {$ref: "#/components/schemas/StepPercentages"}
            groups: {type: array, items: {$ref: "#/components/schemas/StepPercentages"}}
            cohorts: {type: array, items: {type: array, items: {$ref: "#/components/schemas/Percent"}}}
            retention:
              type: array
              description: At index n, the share of all cohorts' people who returned n intervals later. Partial intervals are left out.
              items: {$ref: "#/components/schemas/Percent"}
            paths: {type: array, items: {$ref: "#/components/schemas/Percent"}}
        storedUntil: {type: string, format: date-time}
        rounded: {$ref: "#/components/schemas/Rounded"}
        warnings: {$ref: "#/components/schemas/UnknownNames"}

    StepPercentages:
      type: array
      items:
        type: object
        additionalProperties: false
        description: A step's people as a share of those of the first step, and of those of the previous required step.
        required: [ofFirst, ofPrevious]
        properties:
          ofFirst: {$ref: "#/components/schemas/Percent"}
          ofPrevious: {$ref: "#/components/schemas/Percent"}

    BreakdownGroup:
      type: object
      description: A breakdown group. With no property set, it is the total of all groups.
      properties:
        value: {type: string}
        missing: {type: boolean}
        other: {type: boolean}

    Steps:
      type: array
      items:
        type: object
        additionalProperties: false
        required: [name, people]
        properties:
          name: {type: string}
          people: {type: integer}
          optional: {type: boolean}
          timeToConvert:
            type: object
            additionalProperties: false
            required: [medianMs, averageMs]
            properties:
              medianMs: {type: integer}
              averageMs: {type: integer}

    Cell:
      type: object
      additionalProperties: false
      properties:
        group: {$ref: "#/components/schemas/BreakdownGroup"}
        time: {type: string, description: "The time of a trend point or the start of a cohort. If it is omitted, a trend's whole range."}
        period: {type: integer, description: An index into the cohort's people array.}
        step: {type: integer, minimum: 1}
        dropped: {type: boolean, description: Selects the people who reached the previous required step but not this step.}
        path: {type: array, items: {type: string}}

    Tags:
      type: object
      additionalProperties: false
      required: [tags]
      properties:
        tags: {type: array, items: {$ref: "#/components/schemas/Tag"}}

    Tag:
      type: object
      additionalProperties: false
      required: [name]
      properties:
        name: {type: string}
        dependsOn: {type: array, items: {type: string}}
        builtFor: {type: string, format: date}
        builtAt: {type: string, format: date-time}
        path: {type: array, items: {type: string}}
        fullName: {type: string}
        people: {type: integer}
        topValues: {type: array, items: {$ref: "#/components/schemas/TopValue"}}
        min: {type: string}
        max: {type: string}
        sum: {type: string}
        distribution: {$ref: "#/components/schemas/Distribution"}
        warnings: {type: array, items: {$ref: "#/components/schemas/Warning"}}
        unmatched: {type: integer, description: The number of ids of a template or an upload that belong to no person.}

    TopValue:
      type: object
      additionalProperties: false
      required: [value, people]
      properties:
        value: {type: string}
        people: {type: integer}
        name: {type: string}

    Distribution:
      type: object
      additionalProperties: false
      required: [tag, ranges, slices, people]
      properties:
        tag: {type: string}
        ranges: {type: boolean}
        slices: {type: array, items: {$ref: "#/components/schemas/Slice"}}
        people: {type: integer}
        members: {type: integer, description: The number of these people who are segment members. Present only in a portrait.}
        memberPercent: {type: number, description: "In a portrait, members as a percentage of the segment. Absent if counts are rounded and it would reveal one under 10."}
        everyonePercent: {type: number, description: "In a portrait, people as a percentage of everyone."}
        lift: {type: number, description: The ratio of memberPercent to everyonePercent.}

    Slice:
      type: object
      additionalProperties: false
      required: [people]
      properties:
        value: {type: string, description: A value or an item of a list.}
        fullName: {type: string}
        from: {type: string, description: The inclusive lower bound of a range.}
        below: {type: string, description: The exclusive upper bound of a range.}
        people: {type: integer}
        members: {type: integer, description: The number of these people who are segment members. Present only in a portrait.}
        memberPercent: {type: number, description: "In a portrait, members as a percentage of the segment. Absent if counts are rounded and it would reveal one under 10."}
        everyonePercent: {type: number, description: "In a portrait, people as a percentage of everyone."}
        lift: {type: number, description: The ratio of memberPercent to everyonePercent.}

    Segments:
      type: object
      additionalProperties: false
      required: [segments]
      properties:
        segments: {type: array, items: {$ref: "#/components/schemas/Segment"}}

    Segment:
      type: object
      additionalProperties: false
      required: [name, match]
      properties:
        name: {type: string}
        dependsOn: {type: array, items: {type: string}}
        builtFor: {type: string, format: date}
        builtAt: {type: string, format: date-time}
        match: {type: string}
        members: {type: integer}
        entered: {type: integer}
        exited: {type: integer}
        warnings: {type: array, items: {$ref: "#/components/schemas/Warning"}}

    Portrait:
      type: object
      additionalProperties: false
      required: [segment, members, everyone, tags, rounded]
      properties:
        segment: {type: string}
        members: {type: integer}
        everyone: {type: integer}
        tags: {type: array, items: {$ref: "#/components/schemas/Distribution"}}
        rounded: {$ref: "#/components/schemas/Rounded"}

    Overlap:
      type: object
      additionalProperties: false
      required: [segments, members, only, both, either, percents, rounded]
      properties:
        segments: {type: array, minItems: 2, maxItems: 2, items: {type: string}}
        members: {type: array, minItems: 2, maxItems: 2, items: {type: integer}}
        only: {type: array, minItems: 2, maxItems: 2, items: {type: integer}}
        both: {type: integer}
        either: {type: integer}
        percents: {type: array, minItems: 2, maxItems: 2, items: {$ref: "#/components/schemas/Percent"}, description: The intersection as a share of each segment.}
        rounded: {$ref: "#/components/schemas/Rounded"}

    History:
      type: object
      additionalProperties: false
      required: [segment, days]
      properties:
        segment: {type: string}
        days: {type: array, items: {$ref: "#/components/schemas/Size"}}

    Size:
      type: object
      additionalProperties: false
      required: [date, members, entered, exited]
      properties:
        date: {type: string, format: date}
        members: {type: integer}
        entered: {type: integer}
        exited: {type: integer}

    Datasets:
      type: object
      additionalProperties: false
      required: [datasets]
      properties:
        datasets: {type: array, items: {$ref: "#/components/schemas/Dataset"}}

    Dataset:
      type: object
      additionalProperties: false
      required: [name]
      properties:
        name: {type: string}
        dependsOn: {type: array, items: {type: string}}
        builtFor: {type: string, format: date}
        builtAt: {type: string, format: date-time}
        table: {type: string, description: The name of the ClickHouse view that has the rows.}
        rows: {type: integer}
        people: {type: integer}
        indexes: {type: array, items: {type: string}}
        tags:
          type: array
          items:
            type: object
            additionalProperties: false
            required: [name, noEarlierValue]
            properties:
              name: {type: string}
              noEarlierValue: {type: integer, description: The number of people who had no value before their first exposure.}
        headline: {type: string, description: A one-line summary of the analysis. This and the following properties require spec.analysis.}
        goal: {type: string, description: The index that the findings are about.}
        buckets: {type: array, description: The control comes first., items: {$ref: "#/components/schemas/Bucket"}}
        comparisons: {type: integer, description: The number of tested pairs of a bucket and a tag group.}
        findings: {type: array, description: The largest effect comes first., items: {$ref: "#/components/schemas/Finding"}}
        warnings:
          type: array
          items:
            type: object
            additionalProperties: false
            required: [reason, message]
            properties:
              reason:
                enum: [SplitDeparts, NoControl, SeenInTwoBuckets, SmallBuckets, UnknownEvent, UnknownProperty, UnknownTrait, PeopleSetAside]
              message: {type: string}
              people: {type: integer, description: The number of excluded people.}

    Bucket:
      type: object
      additionalProperties: false
      required: [name, people]
      properties:
        name: {type: string}
        people: {type: integer}
        control: {type: boolean}
        indexes:
          description: The mean of each index per person. Omitted for a bucket of fewer than 10 people.
          type: array
          items:
            type: object
            additionalProperties: false
            required: [name, mean]
            properties:
              name: {type: string}
              mean: {$ref: "#/components/schemas/Estimate"}
              difference: {$ref: "#/components/schemas/Estimate", description: This mean minus the control's mean.}

    Estimate:
      description: An estimate and its 95% confidence interval, as decimal strings.
      type: object
      additionalProperties: false
      required: [value, low, high]
      properties:
        value: {type: string}
        low: {type: string}
        high: {type: string}

    Finding:
      description: A tag group in which a bucket's effect differs significantly from its effect on everyone else. The group is given by value, by from and below, or by missing.
      type: object
      additionalProperties: false
      required: [message, bucket, tag, people, effect, others, p]
      properties:
        message: {type: string, description: The finding as a sentence.}
        bucket: {type: string}
        tag: {type: string}
        value: {type: string}
        from: {type: string}
        below: {type: string}
        missing: {type: boolean}
        people: {type: integer, description: The number of people of the group in the bucket or in the control.}
        effect: {$ref: "#/components/schemas/Estimate", description: "The goal's mean minus the control's mean, within the group."}
        others: {$ref: "#/components/schemas/Estimate", description: The same difference for the people outside the group.}
        p: {type: string, description: "The p-value, corrected for the number of comparisons."}

    TailLine:
      type: object
      additionalProperties: false
      required: [kind]
      properties:
        kind: {enum: [event, refusal, gap, notice, end]}
        receivedAt: {type: string, format: date-time}
        source: {type: string}
        messageId: {type: string}
        sender: {$ref: "#/components/schemas/ID"}
        type: {type: string}
        event: {type: string}
        timestamp: {type: string, format: date-time}
        bot: {type: boolean}
        warning: {type: string}
        properties: {type: object}
        traits: {type: object}
        context: {type: object}
        reason: {type: string}
        detail: {type: string}
        body: {type: string}
        skipped: {type: integer}
        after: {type: string}

    ImportRow:
      type: object
      required: [messageId, timestamp, properties]
      properties:
        messageId: {type: string}
        userId: {type: string}
        event: {type: string}
        timestamp: {type: string, format: date-time}
        properties: {type: object}

    ImportAccepted:
      type: object
      additionalProperties: false
      required: [accepted, refused, dropped]
      properties:
        accepted: {type: integer}
        refused: {type: object, description: "The number of rows stored as refusals, by reason.", additionalProperties: {type: integer}}
        dropped: {type: object, description: "The number of discarded rows, by reason, such as an erasure or the retention period.", additionalProperties: {type: integer}}
        deletionVersion: {type: integer, description: The version of the deletion log that the rows were checked against.}

    UploadRow:
      type: object
      additionalProperties: false
      required: [id]
      properties:
        id: {$ref: "#/components/schemas/ID"}
        value: {type: [number, string, boolean, array], default: true}

    Uploaded:
      type: object
      additionalProperties: false
      required: [matched, unmatched]
      properties:
        matched: {type: integer, description: The number of distinct ids that belong to a known person.}
        unmatched: {type: integer, description: The number of distinct ids that belong to no known person yet.}

    ImportStored:
      type: object
      additionalProperties: false
      required: [imported]
      properties:
        imported: {type: integer}
        deletionVersion: {type: integer, description: "If this differs from the version in a submission's response, accepted rows may have been deleted since. Submit the rows with dryRun=true to count them again."}

    Imports:
      type: object
      additionalProperties: false
      required: [imports]
      properties:
        imports:
          type: array
          items:
            type: object
            additionalProperties: false
            required: [id, importedAt, events, from, to]
            properties:
              id: {type: string}
              importedAt: {type: string, format: date-time}
              events: {type: integer}
              from: {type: string, format: date-time}
              to: {type: string, format: date-time}

    Removed:
      type: object
      additionalProperties: false
      required: [people, events]
      properties:
        removal: {type: string, description: "The id for GET /v1/removals/{id}. Omitted in a dry run."}
        people: {type: integer, description: The number of people who are erased or lose events.}
        events: {type: integer}
        unknown: {type: array, description: The ids for which no data is stored., items: {$ref: "#/components/schemas/ID"}}

    Removal:
      type: object
      additionalProperties: false
      required: [done]
      properties:
        done: {type: boolean}
        people: {type: integer, description: "Once done, the number of people whose events were deleted."}
        events: {type: integer, description: "Once done, the number of deleted events."}
        error: {type: string, description: The error of the last attempt. The removal is retried automatically.}

    PersonalData:
      type: object
      required: [person, ids, traits, tags, segments, events, refusals, links, uploads, tagHistory, segmentHistory, datasets, firings, messages]
      properties:
        person: {$ref: "#/components/schemas/ID"}
        ids: {type: array, items: {$ref: "#/components/schemas/ID"}}
        traits: {$ref: "#/components/schemas/Values"}
        tags: {$ref: "#/components/schemas/Values"}
        tagNames: {type: object}
        segments: {type: array, items: {type: string}}
      additionalProperties: {type: array, items: {type: object}}
