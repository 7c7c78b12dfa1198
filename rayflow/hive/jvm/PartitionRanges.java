package rayflow.hive;

import com.fasterxml.jackson.databind.JsonNode;
import java.math.BigDecimal;
import java.sql.Date;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Predicate;
import org.apache.spark.sql.catalyst.TableIdentifier;
import org.apache.spark.sql.catalyst.catalog.SessionCatalog;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DateType;
import org.apache.spark.sql.types.NumericType;
import org.apache.spark.sql.types.StructType;
import scala.Option;
import scala.collection.immutable.Map;
import scala.jdk.javaapi.CollectionConverters;

/** Hive's DROP PARTITION (day < '...'), which Spark cannot parse. */
final class PartitionRanges {
    private static final String NULL = "__HIVE_DEFAULT_PARTITION__";

    /** Each range is a list of conditions, and each condition a key, an operator and a value. */
    static void drop(SessionCatalog catalog, TableIdentifier table, JsonNode ranges) throws Exception {
        StructType keys = catalog.getTableMetadata(table).partitionSchema();
        Predicate<Map<String, String>> isInAny = partition -> false;
        for (JsonNode range : ranges) {
            Predicate<Map<String, String>> isIn = partition -> true;
            for (JsonNode each : range) isIn = isIn.and(condition(keys, each));
            isInAny = isInAny.or(isIn);
        }
        List<Map<String, String>> dropped = new ArrayList<>();
        for (var partition : CollectionConverters.asJava(catalog.listPartitions(table, Option.empty()))) {
            if (isInAny.test(partition.spec())) dropped.add(partition.spec());
        }
        if (!dropped.isEmpty()) catalog.dropPartitions(table, CollectionConverters.asScala(dropped).toList(), true, false, false);
    }

    private static Predicate<Map<String, String>> condition(StructType keys, JsonNode words) {
        String operator = words.get(1).asText(), bound = words.get(2).asText();
        for (var key : keys.fields()) {
            if (!key.name().equalsIgnoreCase(words.get(0).asText())) continue;
            return partition -> {
                String value = partition.apply(key.name());
                if (value.equals(NULL) || bound.equals(NULL)) return operator.equals("=") && value.equals(bound);
                int order = compare(key.dataType(), value, bound);
                return operator.contains(order < 0 ? "<" : order > 0 ? ">" : "=");
            };
        }
        throw new IllegalArgumentException("the table is not partitioned by " + words.get(0).asText());
    }

    private static int compare(DataType type, String value, String bound) {
        try {
            if (type instanceof NumericType) return new BigDecimal(value).compareTo(new BigDecimal(bound));
            return type instanceof DateType ? Date.valueOf(value).compareTo(Date.valueOf(bound)) : value.compareTo(bound);
        } catch (IllegalArgumentException unreadable) {
            throw new IllegalArgumentException("'" + value + "' and '" + bound + "' cannot be compared as " + type.sql());
        }
    }
}
