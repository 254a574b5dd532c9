<?xml version="1.0" encoding="UTF-8"?>
<ANNOTATION_DOCUMENT AUTHOR="Mien" DATE="{{ date }}" FORMAT="3.0" VERSION="3.0" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance" xsi:noNamespaceSchemaLocation="http://www.mpi.nl/tools/elan/EAFv3.0.xsd">
  <HEADER MEDIA_FILE="" TIME_UNITS="milliseconds">
    {% if media %}
    <MEDIA_DESCRIPTOR MEDIA_URL="file:///{{ media }}" MIME_TYPE="{{ media_type }}" RELATIVE_MEDIA_URL="./{{ media }}"/>
    {% endif %}
    <PROPERTY NAME="provenance">{{ provenance }}</PROPERTY>
  </HEADER>
  <TIME_ORDER>
    {% for _, _, annotations in tiers() %}
    {% for each in annotations %}
    <TIME_SLOT TIME_SLOT_ID="ts{{ 2 * each.number - 1 }}" TIME_VALUE="{{ each.start_ms }}"/>
    <TIME_SLOT TIME_SLOT_ID="ts{{ 2 * each.number }}" TIME_VALUE="{{ each.end_ms }}"/>
    {% endfor %}
    {% endfor %}
  </TIME_ORDER>
  {% for face, name, annotations in tiers() %}
  <TIER LINGUISTIC_TYPE_REF="event" PARTICIPANT="face {{ face }}" ANNOTATOR="Mien" TIER_ID="face {{ face }} {{ name }}">
    {% for each in annotations %}
    <ANNOTATION><ALIGNABLE_ANNOTATION ANNOTATION_ID="a{{ each.number }}" TIME_SLOT_REF1="ts{{ 2 * each.number - 1 }}" TIME_SLOT_REF2="ts{{ 2 * each.number }}"><ANNOTATION_VALUE>{{ each.value }}</ANNOTATION_VALUE></ALIGNABLE_ANNOTATION></ANNOTATION>
    {% endfor %}
  </TIER>
  {% endfor %}
  <LINGUISTIC_TYPE GRAPHIC_REFERENCES="false" LINGUISTIC_TYPE_ID="event" TIME_ALIGNABLE="true"/>
</ANNOTATION_DOCUMENT>
