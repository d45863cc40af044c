import {
  Activity,
  Bookmark,
  ChartLine,
  FlaskConical,
  Funnel,
  Grid3x3,
  LayoutDashboard,
  type LucideIcon,
  Radio,
  Send,
  Split,
  Tags,
  UserRound,
  UsersRound,
  Workflow,
} from "lucide-preact";
import type { FunctionComponent } from "preact";
import { FunnelBuilder } from "../insights/funnel";
import { InsightsPage } from "../insights/insight-list";
import { PathsBuilder } from "../insights/paths";
import { RetentionBuilder } from "../insights/retention";
import { TrendBuilder } from "../insights/trend";
import { SegmentBuilder } from "../segments/builder";
import { SegmentsPage } from "../segments/segment-list";
import { OverviewPage, RealTimePage } from "../views/activity";
import { DatasetsPage } from "../views/datasets";
import { DeliveriesPage } from "../views/deliveries";
import { LiveEventsPage } from "../views/live";
import { PeoplePage } from "../views/people";
import { RulesPage } from "../views/rules";
import { TagsPage } from "../views/tags";

/** A route of the console. Its `Page` receives the second segment of the URL's path as `name`. */
export interface View {
  path: string;
  title: string;
  Icon: LucideIcon;
  Page: FunctionComponent<{ name?: string }>;
  /** For a view that is not in the menu, the path of the menu item to highlight. */
  parentPath?: string;
}

/** The route table, grouped by menu heading. */
export const menu: Record<string, View[]> = {
  Activity: [
    { path: "", title: "Overview", Icon: LayoutDashboard, Page: OverviewPage },
    { path: "real-time", title: "Real time", Icon: Activity, Page: RealTimePage },
    { path: "live", title: "Live events", Icon: Radio, Page: LiveEventsPage },
  ],
  Analysis: [
    { path: "insights", title: "Insights", Icon: Bookmark, Page: InsightsPage },
    { path: "trend", title: "Trend", Icon: ChartLine, Page: TrendBuilder },
    { path: "funnel", title: "Funnel", Icon: Funnel, Page: FunnelBuilder },
    { path: "retention", title: "Retention", Icon: Grid3x3, Page: RetentionBuilder },
    { path: "paths", title: "Paths", Icon: Split, Page: PathsBuilder },
    { path: "datasets", title: "Datasets", Icon: FlaskConical, Page: DatasetsPage },
  ],
  Audience: [
    { path: "segments", title: "Segments", Icon: UsersRound, Page: SegmentsPage },
    { path: "new-segment", title: "New segment", Icon: UsersRound, Page: SegmentBuilder, parentPath: "segments" },
    { path: "tags", title: "Tags", Icon: Tags, Page: TagsPage },
    { path: "people", title: "People", Icon: UserRound, Page: PeoplePage },
  ],
  Messaging: [
    { path: "rules", title: "Rules", Icon: Workflow, Page: RulesPage },
    { path: "deliveries", title: "Deliveries", Icon: Send, Page: DeliveriesPage },
  ],
};

/** Every route, including those that the menu does not show. */
export const views = Object.values(menu).flat();
