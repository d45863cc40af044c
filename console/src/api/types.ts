// Short names for the API's response types. build.js generates schema.d.ts from workers/api/openapi.yaml, which
// describes each field.
import type { components } from "./schema";

export type Schemas = components["schemas"];

/** The counts of people, events and page views in a time range, in total and for each interval. */
export type Activity = Schemas["Activity"];
/** One variant of an experiment, with its statistics. */
export type Bucket = Schemas["Bucket"];
/** The signed-in user. */
export type Caller = Schemas["Caller"];
/** The analysis of an experiment: its metrics for each variant. */
export type Dataset = Schemas["Dataset"];
/** The latest messages to one Destination. */
export type Deliveries = Schemas["Deliveries"];
export type Delivery = Deliveries["deliveries"][number];
export type Destination = Schemas["Destination"];
/** The histogram of one tag's values. A tag is a computed attribute of people. */
export type Distribution = Schemas["Distribution"];
/** A statistic with its confidence interval. */
export type Estimate = Schemas["Estimate"];
/** A group of people on whom an experiment has a different effect than on everyone else. */
export type Finding = Schemas["Finding"];
/** The size of a segment on each day. */
export type History = Schemas["History"];
export type Member = Schemas["Member"];
/** The event names, properties and traits that exist in the Project. */
export type Names = Schemas["Names"];
/** The distribution of each tag among a segment's members and among all people. */
export type Portrait = Schemas["Portrait"];
/** The size of a segment that has not been applied. */
export type Preview = Schemas["Preview"];
export type Profile = Schemas["Profile"];
/** The number of refusals (events that ingest rejected) of one source and reason. */
export type RefusalCount = Schemas["RefusalCount"];
/** The `RefusalCount`s of a time range. */
export type Refusals = Schemas["Refusals"];
export type Segment = Schemas["Segment"];
/** One bar of a tag's histogram: a value or a numeric range, with its number of people. */
export type Slice = Schemas["Slice"];
export type StoredEvent = Schemas["Event"];
export type Tag = Schemas["Tag"];
/** One line of the stream of live events. */
export type TailLine = Schemas["TailLine"];
/** One page of a person's events. */
export type Timeline = Schemas["Timeline"];
/** The counts of one event name, page or source. */
export type Traffic = Schemas["Traffic"];

/** A CEPRule with its match counts. */
export type Rule = Omit<Schemas["Rule"], "spec"> & { spec: RuleSpec };

/** The fields of a CEPRule's spec that the console shows. The CRD defines them, and openapi.yaml does not. */
interface RuleSpec {
  steps?: {
    name: string;
    follows?: string;
    event?: string;
    where?: string;
    repeat?: { min?: number; max?: number };
  }[];
  dsl?: string;
  within: string;
  runOn?: string;
  audience?: string;
  outputs?: { destination?: string; event?: string; handler?: string }[];
}
