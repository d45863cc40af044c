import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.cep.CEP;
import org.apache.flink.cep.nfa.aftermatch.AfterMatchSkipStrategy;
import org.apache.flink.cep.pattern.Pattern;
import org.apache.flink.cep.pattern.conditions.SimpleCondition;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.functions.sink.v2.DiscardingSink;

/**
 * Usage: FlinkBaseline INPUT OUTPUT. Runs Flink CEP in this process over INPUT, whose lines are "person name
 * timestampMillis". For each pattern it writes a line to OUTPUT, with the match count and the CPU time in nanoseconds.
 */
public class FlinkBaseline {
  public static class Event {
    public String person, name;
    public long time;
  }

  static Event[] log;
  static final AtomicLong matchCount = new AtomicLong();

  static SimpleCondition<Event> hasName(String name) {
    return SimpleCondition.of(e -> e.name.equals(name));
  }

  static Pattern<Event, ?> buildFunnel(AfterMatchSkipStrategy skip) {
    return Pattern.<Event>begin("a", skip).where(hasName("pv"))
        .followedBy("b").where(hasName("cart"))
        .followedBy("c").where(hasName("buy"))
        .within(Duration.ofHours(24));
  }

  /** Returns the CPU time of a job over the first eventCount events, in nanoseconds. */
  static long measureJob(Pattern<Event, ?> pattern, int eventCount) throws Exception {
    var os = (com.sun.management.OperatingSystemMXBean) ManagementFactory.getOperatingSystemMXBean();
    var config = new Configuration();
    for (var key : List.of("rest.bind-address", "jobmanager.bind-host", "taskmanager.bind-host")) {
      config.setString(key, "127.0.0.1");
    }
    config.setString("pipeline.object-reuse", "true");
    var env = StreamExecutionEnvironment.createLocalEnvironment(1, config);
    var stream = env.fromSequence(0, eventCount - 1).map(i -> log[i.intValue()]).returns(Event.class)
        .assignTimestampsAndWatermarks(
            WatermarkStrategy.<Event>forMonotonousTimestamps().withTimestampAssigner((e, t) -> e.time));
    CEP.pattern(stream.keyBy(e -> e.person), pattern)
        .select((Map<String, List<Event>> match) -> matchCount.incrementAndGet())
        .returns(Long.class).sinkTo(new DiscardingSink<>());
    matchCount.set(0);
    long before = os.getProcessCpuTime();
    env.execute();
    return os.getProcessCpuTime() - before;
  }

  public static void main(String[] args) throws Exception {
    log = Files.lines(Path.of(args[0])).map(line -> {
      var fields = line.split(" ");
      var e = new Event();
      e.person = fields[0];
      e.name = fields[1];
      e.time = Long.parseLong(fields[2]);
      return e;
    }).toArray(Event[]::new);
    List<Pattern<Event, ?>> patterns = List.of(
        buildFunnel(AfterMatchSkipStrategy.noSkip()),
        buildFunnel(AfterMatchSkipStrategy.skipPastLastEvent()),
        Pattern.<Event>begin("a").where(hasName("cart")).notFollowedBy("b").where(hasName("buy"))
            .within(Duration.ofHours(1)),
        Pattern.<Event>begin("a").where(hasName("cart")).next("b").where(hasName("buy"))
            .within(Duration.ofMinutes(30)));
    var results = new StringBuilder();
    for (var pattern : patterns) {
      // The first job warms up the JIT. The second measures the cost of starting a job, which is subtracted.
      measureJob(pattern, log.length / 4);
      long startupCpu = measureJob(pattern, 1);
      long cpu = measureJob(pattern, log.length) - startupCpu;
      results.append(matchCount.get() + " " + cpu + "\n");
    }
    Files.writeString(Path.of(args[1]), results);
  }
}
