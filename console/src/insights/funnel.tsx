import { ArrowUp, SlidersHorizontal, X } from "lucide-preact";
import { useState } from "preact/hooks";
import { appendItem, type Binding, bindField, bindItems, type ItemBinding } from "../ui/binding";
import { ExpressionInput } from "../ui/completions";
import { AddButton, bindNumberAsString, Checkbox, IconButton, Input, Select, toOptions } from "../ui/controls";
import { InsightBuilder } from "./builder";
import { BreakdownField, Section, SelectionFields } from "./fields";
import { FunnelResult } from "./funnel-result";
import type { Exclusion, FunnelSpec, FunnelStep } from "./spec";

const maxSteps = 16;
const maxExclusions = 8;

/** The page that builds a funnel: the number of people who complete each step of a sequence. */
export const FunnelBuilder = () => (
  <InsightBuilder
    kind="funnel"
    description="How many people get to each step, and where the others stop."
    defaults={{ steps: [{}, {}], within: "1d" }}
    getMissingInput={(funnel) =>
      !funnel?.steps?.some((step) => step.event || step.where) && "Choose an event for each step"
    }
    Form={FunnelForm}
    Result={FunnelResult}
  />
);

/** The form that edits a funnel's steps, exclusions and conversion settings. `kindSpec` binds `spec.funnel`. */
function FunnelForm({ kindSpec }: { kindSpec: Binding<FunnelSpec | undefined> }) {
  const steps = bindItems(bindField(kindSpec, "steps"));
  const exclusions = bindItems(bindField(kindSpec, "exclude"));
  const firstEvent = steps[0]?.value.event;
  return (
    <>
      <Section title="Steps">
        {steps.map((step) => (
          <StepFields key={step.index} step={step} removable={steps.length > 2} />
        ))}
        {exclusions.map((exclusion) => (
          <ExclusionFields key={exclusion.index} exclusion={exclusion} stepCount={steps.length} />
        ))}
        <div class="row">
          {steps.length < maxSteps && (
            <AddButton label="Add a step" onClick={() => appendItem(bindField(kindSpec, "steps"), {})} />
          )}
          {exclusions.length < maxExclusions && (
            <AddButton label="Exclude an event" onClick={() => appendItem(bindField(kindSpec, "exclude"), {})} />
          )}
        </div>
      </Section>
      <Section title="Conversion">
        <div class="pair">
          <Select
            label="Order"
            binding={bindField(kindSpec, "order")}
            options={toOptions(["Sequential", "Strict", "Any"])}
          />
          <Input label="Within" placeholder="Any time" binding={bindField(kindSpec, "within")} />
        </div>
        <ExpressionInput
          label="Hold constant"
          placeholder="A value that steps share"
          scope="event"
          event={firstEvent}
          binding={bindField(kindSpec, "holdConstant")}
        />
        <BreakdownField binding={bindField(kindSpec, "breakdown")} event={firstEvent} />
      </Section>
    </>
  );
}

/** The inputs of one step, with buttons that move it, remove it and show its options. */
function StepFields({ step, removable }: { step: ItemBinding<FunnelStep>; removable: boolean }) {
  const [showOptions, setShowOptions] = useState(false);
  const { event, optional, holdConstant } = step.value;
  const label = `Step ${step.index + 1}`;
  return (
    <div class="item">
      <span class="ordinal">{step.index + 1}</span>
      <div>
        <SelectionFields label={label} selection={step} />
        {(showOptions || optional || holdConstant) && (
          <>
            <ExpressionInput
              hideLabel
              label={`${label} holds constant`}
              placeholder="its own value to hold constant…"
              scope="event"
              event={event}
              binding={bindField(step, "holdConstant")}
            />
            {(step.index > 0 || optional) && <Checkbox label="Optional" binding={bindField(step, "optional")} />}
          </>
        )}
      </div>
      <div class="tools">
        <IconButton
          Icon={SlidersHorizontal}
          label={`Options of ${label}`}
          onClick={() => setShowOptions(!showOptions)}
        />
        {removable && <IconButton Icon={X} label={`Remove ${label}`} onClick={step.remove} />}
        {step.index > 0 && <IconButton Icon={ArrowUp} label={`Move ${label} up`} onClick={step.moveUp} />}
      </div>
    </div>
  );
}

/** The inputs of one exclusion: an event that must not occur between two steps. */
function ExclusionFields({ exclusion, stepCount }: { exclusion: ItemBinding<Exclusion>; stepCount: number }) {
  const label = `Exclusion ${exclusion.index + 1}`;
  const stepNumbers = Array.from({ length: stepCount }, (_, index) => index + 1);
  return (
    <div class="item">
      <span class="ordinal bad">−</span>
      <div>
        <SelectionFields label={label} selection={exclusion} />
        <div class="pair">
          <Select
            label="After step"
            binding={bindNumberAsString(bindField(exclusion, "afterStep"), 1)}
            options={toOptions(stepNumbers.slice(0, -1))}
          />
          <Select
            label="Before step"
            binding={bindNumberAsString(bindField(exclusion, "beforeStep"), stepCount)}
            options={toOptions(stepNumbers.slice(1))}
          />
        </div>
      </div>
      <div class="tools">
        <IconButton Icon={X} label={`Remove ${label}`} onClick={exclusion.remove} />
      </div>
    </div>
  );
}
