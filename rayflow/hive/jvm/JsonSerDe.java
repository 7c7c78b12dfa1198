package org.apache.hive.hcatalog.data;

import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.util.*;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.hive.common.type.*;
import org.apache.hadoop.hive.serde2.*;
import org.apache.hadoop.hive.serde2.objectinspector.*;
import org.apache.hadoop.hive.serde2.typeinfo.*;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.io.Writable;

/** A row for each line of JSON. It stands in for HCatalog's class of this name, which pyspark lacks. */
public class JsonSerDe extends AbstractSerDe {
    private static final ObjectMapper JSON = new ObjectMapper().enable(DeserializationFeature.USE_BIG_DECIMAL_FOR_FLOATS);

    private StructTypeInfo row;

    @Override
    public void initialize(Configuration conf, Properties table) throws SerDeException {
        if (table.containsKey("timestamp.formats")) throw new SerDeException("timestamp.formats is not supported");
        List<String> names = List.of(table.getProperty("columns").split(","));
        var types = TypeInfoUtils.getTypeInfosFromTypeString(table.getProperty("columns.types"));
        row = (StructTypeInfo) TypeInfoFactory.getStructTypeInfo(names, types);
    }

    @Override
    public Object deserialize(Writable line) throws SerDeException {
        try {
            JsonNode parsed = JSON.readTree(line.toString());
            if (!parsed.isObject()) throw new IOException("a line is not a JSON object");
            return read(parsed, row);
        } catch (IOException | IllegalArgumentException | ArithmeticException error) {
            throw new SerDeException(error);
        }
    }

    private static Object read(JsonNode node, TypeInfo type) throws IOException {
        if (node == null || node.isNull()) return null;
        if (type instanceof StructTypeInfo struct && node.isObject()) {
            Map<String, JsonNode> given = new TreeMap<>(String.CASE_INSENSITIVE_ORDER);
            node.properties().forEach(each -> given.put(each.getKey(), each.getValue()));
            List<Object> fields = new ArrayList<>();
            for (String name : struct.getAllStructFieldNames()) fields.add(read(given.get(name), struct.getStructFieldTypeInfo(name)));
            return fields;
        }
        if (type instanceof ListTypeInfo list && node.isArray()) {
            List<Object> items = new ArrayList<>();
            for (JsonNode item : node) items.add(read(item, list.getListElementTypeInfo()));
            return items;
        }
        if (type instanceof MapTypeInfo map && node.isObject()) {
            Map<Object, Object> entries = new LinkedHashMap<>();
            for (var each : node.properties()) {
                entries.put(scalar(each.getKey(), map.getMapKeyTypeInfo()), read(each.getValue(), map.getMapValueTypeInfo()));
            }
            return entries;
        }
        if (type instanceof PrimitiveTypeInfo && node.isValueNode()) return scalar(node.asText(), type);
        throw new IOException("a JSON " + node.getNodeType() + " cannot be read as " + type);
    }

    private static Object scalar(String text, TypeInfo type) throws IOException {
        return switch (((PrimitiveTypeInfo) type).getPrimitiveCategory()) {
            case STRING -> text;
            case BOOLEAN -> Boolean.valueOf(text);
            case BYTE -> new java.math.BigDecimal(text).toBigInteger().byteValueExact();
            case SHORT -> new java.math.BigDecimal(text).toBigInteger().shortValueExact();
            case INT -> new java.math.BigDecimal(text).toBigInteger().intValueExact();
            case LONG -> new java.math.BigDecimal(text).toBigInteger().longValueExact();
            case FLOAT -> Float.valueOf(text);
            case DOUBLE -> Double.valueOf(text);
            case DECIMAL -> HiveDecimal.create(text);
            case DATE -> java.sql.Date.valueOf(text);
            case TIMESTAMP -> java.sql.Timestamp.valueOf(text);
            case VARCHAR -> new HiveVarchar(text, ((BaseCharTypeInfo) type).getLength());
            case CHAR -> new HiveChar(text, ((BaseCharTypeInfo) type).getLength());
            default -> throw new IOException("JSON cannot be read as " + type);
        };
    }

    @Override
    public Writable serialize(Object value, ObjectInspector inspector) {
        StructObjectInspector given = (StructObjectInspector) inspector;
        var fields = given.getAllStructFieldRefs().stream().map(StructField::getFieldObjectInspector).toList();
        var named = ObjectInspectorFactory.getStandardStructObjectInspector(row.getAllStructFieldNames(), fields);
        return new Text(SerDeUtils.getJSONString(given.getStructFieldsDataAsList(value), named));
    }

    @Override
    public ObjectInspector getObjectInspector() {
        return TypeInfoUtils.getStandardJavaObjectInspectorFromTypeInfo(row);
    }

    @Override
    public Class<? extends Writable> getSerializedClass() {
        return Text.class;
    }

    @Override
    public SerDeStats getSerDeStats() {
        return null;
    }
}
