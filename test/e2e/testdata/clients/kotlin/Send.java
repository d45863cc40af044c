import com.segment.analytics.kotlin.core.RequestFactory;
import com.segment.analytics.kotlin.core.Settings;
import com.segment.analytics.kotlin.core.Telemetry;
import com.segment.analytics.kotlin.core.compat.ConfigurationBuilder;
import com.segment.analytics.kotlin.core.compat.JavaAnalytics;
import com.segment.analytics.kotlin.core.utilities.InMemoryStorageProvider;
import java.net.HttpURLConnection;
import java.util.Map;
import kotlinx.serialization.json.Json;

/**
 * Usage: java Send.java HOST WRITE_KEY [offline]
 *
 * <p>Sends through the Kotlin library, which is set up as docs/guides/send-events.md describes and flushes in the
 * background. It runs until standard input is closed or, if offline, until the first upload.
 */
public class Send {
  public static void main(String[] args) throws Exception {
    var host = args[0] + "/v1";
    var writeKey = args[1];
    Telemetry.INSTANCE.setEnable(false);
    var configuration = new ConfigurationBuilder(writeKey).setApiHost(host).setCdnHost(host)
        .setApplication("shop").setFlushInterval(1).build();
    var settings = "{\"integrations\": {\"Segment.io\": {\"apiKey\": \"%s\", \"apiHost\": \"%s\"}}}";
    configuration.setDefaultSettings(
        Json.Default.decodeFromString(Settings.Companion.serializer(), String.format(settings, writeKey, host)));
    configuration.setStorageProvider(new InMemoryStorageProvider());
    if (args.length > 2) {
      configuration.setRequestFactory(new OfflineRequestFactory());
    }
    var analytics = new JavaAnalytics(configuration);

    analytics.identify("zo\u00eb", Map.of("plan", "pro"));
    analytics.track("Paid", Map.of("total", 9.5));
    analytics.screen("Cart");
    analytics.group("acme", Map.of("plan", "team"));
    analytics.alias("zo\u00eb");
    if (args.length > 2) {
      Thread.sleep(Long.MAX_VALUE);
    }
    System.in.read();
    System.exit(0);
  }

  /** Connects nowhere. It fails each fetch of the settings, and prints the URL of the first upload and exits. */
  static class OfflineRequestFactory extends RequestFactory {
    @Override
    public HttpURLConnection openConnection(String url) {
      if (!url.endsWith("/settings")) {
        System.out.println("upload to " + url);
        System.exit(0);
      }
      throw new IllegalStateException("the device is offline");
    }
  }
}
