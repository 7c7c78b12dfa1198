package rayflow.hive;

import com.fasterxml.jackson.databind.JsonNode;
import java.io.File;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.Callable;
import java.util.function.BiConsumer;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.hive.metastore.IMetaStoreClient;
import org.apache.hadoop.hive.metastore.api.NoSuchObjectException;
import org.apache.hadoop.hive.metastore.api.Table;
import org.apache.hadoop.hive.ql.metadata.Hive;
import org.apache.hadoop.hive.ql.session.SessionState;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.catalyst.TableIdentifier;
import org.apache.spark.sql.catalyst.analysis.UnresolvedSubqueryColumnAliases;
import org.apache.spark.sql.catalyst.plans.logical.CommandResult;
import org.apache.spark.sql.catalyst.plans.logical.CreateTableAsSelect;
import org.apache.spark.sql.catalyst.plans.logical.CreateView;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.classic.Dataset;
import org.apache.spark.sql.classic.SparkSession;
import org.apache.spark.sql.execution.HiveResult;
import org.apache.spark.sql.execution.SQLExecution;
import org.apache.spark.sql.hive.HiveExternalCatalog;
import org.apache.spark.sql.hive.client.HiveClient;
import org.apache.spark.sql.types.StructField;
import scala.Option;
import scala.Tuple2;
import scala.jdk.javaapi.CollectionConverters;

/** One script's state. It has a SharedState of its own, since Spark keeps added jars and global views there. */
final class Session {
    private final String id = UUID.randomUUID().toString();
    private final String temporary = "rayflow_temporary_" + id.replace("-", "");
    private final String marker;
    private final SparkSession spark;
    private final HiveClient hive;
    private boolean hasTemporary;

    /** `marker` is on the command line of each TRANSFORM script that this session starts. */
    Session(JsonNode options, String marker) {
        this.marker = marker;
        HashMap<String, String> initial = new HashMap<>();
        options.properties().forEach(each -> initial.put(each.getKey(), each.getValue().asText()));
        synchronized (Session.class) { // The first one makes the metastore's own tables.
            spark = new SparkSession(Engine.spark, initial);
            hive = ((HiveExternalCatalog) spark.sharedState().externalCatalog().unwrapped()).client();
        }
        SparkSession.setActiveSession(spark);
        Thread.currentThread().setContextClassLoader(spark.sharedState().jarClassLoader());
        Engine.spark.setJobGroup(id, "hive", true);
        Engine.spark.setLocalProperty("spark.scheduler.pool", id);
    }

    void perform(JsonNode request, BiConsumer<String, Object> send) throws Exception {
        var conf = spark.sessionState().conf();
        request.path("set").properties().forEach(each -> conf.setConfString(each.getKey(), each.getValue().asText()));
        for (JsonNode jar : request.path("jars")) addJar(jar.asText());
        if (request.has("temporary")) createTemporary(request, send);
        TableIdentifier table = null;
        if (request.has("table")) table = spark.sessionState().sqlParser().parseTableIdentifier(request.get("table").asText());
        if (request.has("ranges")) {
            PartitionRanges.drop(spark.sessionState().catalog(), table, request.get("ranges"));
            return;
        }
        // A CREATE TABLE IF NOT EXISTS must not change what is there.
        if (table != null && request.has("sql") && spark.sessionState().catalog().tableExists(table)) table = null;
        String sql = request.path("sql").asText();
        if (table != null && request.path("takes_its_folder").asBoolean()) sql += locationIfTaken(table);
        if (request.has("sql")) run(sql, send);
        if (table != null) setExternal(table, request.get("external").asBoolean());
    }

    /** Hive makes a table over the files in its usual folder. Spark refuses to, unless the folder is named. */
    private String locationIfTaken(TableIdentifier table) throws Exception {
        Path folder = new Path(spark.sessionState().catalog().defaultTablePath(table));
        if (!folder.getFileSystem(spark.sessionState().newHadoopConf()).exists(folder)) return "";
        return " LOCATION '" + folder.toString().replace("\\", "\\\\").replace("'", "\\'") + "'";
    }

    private void run(String sql, BiConsumer<String, Object> send) throws Exception {
        LogicalPlan plan = spark.sessionState().sqlParser().parsePlan(sql);
        if (plan instanceof CreateView view && view.userSpecifiedColumns().isEmpty()) plan = withColumnNames(view);
        if (plan instanceof CreateTableAsSelect) {
            LogicalPlan query = plan.children().last();
            var names = CollectionConverters.asScala(columnNames(Dataset.ofRows(spark, query))).toList();
            plan = plan.mapChildren(child -> child == query ? new UnresolvedSubqueryColumnAliases(names, query) : child);
        }
        Dataset<Row> result = Dataset.ofRows(spark, HiveFiles.merged(plan));
        StructField[] fields = result.schema().fields();
        if (fields.length == 0) return;
        if (result.queryExecution().commandExecuted() instanceof CommandResult) {
            var lines = HiveResult.hiveResultString(result.queryExecution().executedPlan());
            if (lines.isEmpty()) return;
            int width = lines.head().split("\t", -1).length;
            send.accept("columns", width == fields.length ? result.columns() : new String[] {"name"});
            lines.foreach(line -> { send.accept("row", line.split("\t", -1)); return null; });
            return;
        }
        send.accept("columns", columnNames(result));
        // These jobs start as the rows are read. Outside an execution they would get every session's jars, and none of its settings.
        SQLExecution.withNewExecutionId(result.queryExecution(), Option.empty(), () -> { sendRows(result, send); return null; });
    }

    private static void sendRows(Dataset<Row> result, BiConsumer<String, Object> send) {
        StructField[] fields = result.schema().fields();
        var times = HiveResult.getTimeFormatters();
        var bytes = HiveResult.getBinaryFormatter();
        for (var rows = result.toLocalIterator(); rows.hasNext(); ) {
            Row row = rows.next();
            List<String> cells = new ArrayList<>();
            for (int at = 0; at < fields.length; at++) {
                cells.add(HiveResult.toHiveString(new Tuple2<>(row.get(at), fields[at].dataType()), false, times, bytes));
            }
            send.accept("row", cells);
        }
    }

    /** Spark has no temporary tables. This is a real one in a database of the session's, behind a temporary view. */
    private void createTemporary(JsonNode request, BiConsumer<String, Object> send) throws Exception {
        String name = request.get("temporary").asText();
        if (spark.sessionState().catalog().getTempView(name).isDefined()) {
            if (request.get("may_exist").asBoolean()) return;
            throw new IllegalArgumentException("the temporary table " + name + " exists already");
        }
        String table = temporary + "." + name;
        String folder = "file:" + new File("scratch", id).getAbsolutePath().replace("'", "\\'");
        spark.sql("CREATE DATABASE IF NOT EXISTS " + temporary + " LOCATION '" + folder + "'");
        hasTemporary = true;
        spark.sql("DROP TABLE IF EXISTS " + table); // The script's own DROP removes only the view.
        run("CREATE TABLE " + table + request.get("rest").asText(), send);
        spark.table(table).createTempView(name);
    }

    /** A view's query is kept as text, so its names must go in the list after the view's own. */
    private LogicalPlan withColumnNames(CreateView view) {
        var columns = columnNames(Dataset.ofRows(spark, view.query())).stream().map(name -> new Tuple2<>(name, Option.empty())).toList();
        Object[] fields = new Object[view.productArity()];
        for (int at = 0; at < fields.length; at++) {
            boolean isList = view.productElementName(at).equals("userSpecifiedColumns");
            fields[at] = isList ? CollectionConverters.asScala(columns).toList() : view.productElement(at);
        }
        return view.makeCopy(fields);
    }

    /** Hive names an expression with no alias after its position. */
    private static List<String> columnNames(Dataset<Row> result) {
        List<String> names = new ArrayList<>();
        result.queryExecution().analyzed().output().foreach(column ->
                names.add(column.metadata().contains("__autoGeneratedAlias") ? "_c" + names.size() : column.name()));
        return names;
    }

    /** Spark's own ADD JAR serves jars by name, and would give this session another's jar of the same name. */
    private void addJar(String path) throws Exception {
        var uri = new File(path).toURI();
        spark.sharedState().jarClassLoader().addURL(uri.toURL());
        hive.addJar("file:" + path);
        spark.artifactManager().withResources(() -> { Engine.spark.addJar("local:" + uri.getRawPath()); return null; });
    }

    /** To Spark a table is external if it has a LOCATION. To Hive it is if it says so, and DROP depends on that. */
    private void setExternal(TableIdentifier name, boolean isExternal) {
        String database = name.database().getOrElse(() -> spark.sessionState().catalog().getCurrentDatabase());
        withMetastore(() -> {
            Table table = metastore().getTable(database, name.table());
            table.setTableType(isExternal ? "EXTERNAL_TABLE" : "MANAGED_TABLE");
            table.putToParameters("EXTERNAL", isExternal ? "TRUE" : "FALSE");
            metastore().alter_table(database, name.table(), table);
            return null;
        });
        spark.sessionState().catalog().refreshTable(name);
    }

    /** As in Oozie, keys that are left out match any value, and no key at all asks for the table. */
    boolean hasPartition(JsonNode request) {
        String database = request.get("database").asText(), name = request.get("table").asText();
        JsonNode wanted = request.get("partition");
        return withMetastore(() -> {
            try {
                var keys = metastore().getTable(database, name).getPartitionKeys().stream().map(key -> key.getName()).toList();
                wanted.fieldNames().forEachRemaining(key -> {
                    if (!keys.contains(key)) throw new IllegalArgumentException(name + " is partitioned by " + keys + ", not by " + key);
                });
                var values = keys.stream().map(key -> wanted.path(key).asText()).toList();
                return wanted.isEmpty() || !metastore().listPartitionNames(database, name, values, (short) 1).isEmpty();
            } catch (NoSuchObjectException absent) {
                return false;
            }
        });
    }

    private <T> T withMetastore(Callable<T> work) {
        return hive.withHiveState(() -> {
            try {
                return work.call();
            } catch (Exception error) {
                throw error instanceof RuntimeException unchecked ? unchecked : new IllegalStateException(error);
            }
        });
    }

    private static IMetaStoreClient metastore() throws Exception {
        return Hive.getWithoutRegisterFns(SessionState.get().getConf()).getMSC();
    }

    /** The statement's own thread is not interrupted, since that would close Derby's files under everybody. */
    void cancel() {
        Engine.spark.cancelJobGroupAndFutureJobs(id);
        ProcessHandle.current().children()
                .filter(script -> script.info().commandLine().orElse("").contains(marker))
                .forEach(script -> {
                    List<ProcessHandle> below = script.descendants().toList();
                    script.destroyForcibly();
                    below.forEach(ProcessHandle::destroyForcibly);
                });
    }

    void close() {
        if (hasTemporary) hive.dropDatabase(temporary, true, true);
        spark.sharedState().cacheManager().clearCache();
        withMetastore(() -> { Hive.closeCurrent(); return null; });
    }
}
